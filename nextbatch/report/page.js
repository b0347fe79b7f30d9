// Looks up the figure that the selects ask for. Every figure was computed in Python.
(async () => {
  "use strict";
  const all = (selector, root = document) => [...root.querySelectorAll(selector)];
  const plots = all("figure[data-deck]");

  async function unpack(id) {
    const text = atob(document.getElementById(id).textContent);
    const bytes = new Uint8Array(text.length).map((_, i) => text.charCodeAt(i));
    return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
  }

  if (!document.getElementById("plotly").textContent) {
    for (const plot of all(".plot")) plot.dataset.note = 'Run "nextbatch report" for a page with plots.';
    return;
  }
  const [script, packed] = await Promise.all([unpack("plotly"), unpack("figures")]);
  document.head.append(Object.assign(document.createElement("script"), { text: script }));
  const { template, decks } = JSON.parse(packed);
  const touch = matchMedia("(pointer: coarse)").matches;
  const config = {
    displaylogo: false,
    displayModeBar: touch ? false : "hover",
    modeBarButtons: [["toImage"]],
    scrollZoom: false,
    toImageButtonOptions: { scale: 3 },
  };

  const chooser = (figure) =>
    figure.querySelector("[data-role=choice]") ?? figure.closest("section").querySelector(".shared select");

  function draw(figure) {
    const box = figure.querySelector(".plot");
    if (!box.clientWidth) return;
    const choice = chooser(figure).value;
    const variables = all("[data-role=variable]", figure).map((select) => select.value);
    for (const words of all("[data-choice]", figure)) words.hidden = words.dataset.choice !== choice;
    const found = decks[figure.dataset.deck][[choice, ...variables.sort()].join("|")];
    figure.dataset.width = box.clientWidth;
    box.dataset.note = found ? "" : "There is nothing to draw for this choice.";
    if (!found) return Plotly.purge(box);
    const { data, layout } = structuredClone(found);
    box.style.height = layout.height ? `${layout.height}px` : "";
    Object.assign(layout, { template, width: box.clientWidth, height: box.clientHeight });
    if (figure.matches(".bare")) layout.showlegend = false;
    // A finger on a plot should scroll the page.
    if (touch && !layout.scene) layout.dragmode = false;
    return Plotly.react(box, data, layout, config);
  }

  for (const figure of plots) {
    chooser(figure).addEventListener("change", () => draw(figure));
    const selects = all("[data-role=variable]", figure);
    let before = selects.map((select) => select.value);
    selects.forEach((changed, place) =>
      changed.addEventListener("change", () => {
        const twin = selects.find((other) => other !== changed && other.value === changed.value);
        if (twin) twin.value = before[place];
        before = selects.map((select) => select.value);
        draw(figure);
      }),
    );
  }

  function refit() {
    for (const figure of plots) {
      const { width } = figure.dataset;
      if (width && Number(width) !== figure.querySelector(".plot").clientWidth) draw(figure);
    }
  }
  addEventListener("resize", refit);

  // Paper is laid out after this event, so the page takes the paper's width now.
  let folded = [];
  addEventListener("beforeprint", () => {
    folded = all("details:not([open])");
    for (const details of folded) details.open = true;
    document.body.classList.add("paper");
    plots.forEach(draw);
  });
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
    document.body.classList.remove("paper");
    refit();
  });

  // Plots in three dimensions are slow to start, so they wait until they are in sight.
  // The others get a task each, which keeps the page responsive.
  const sight = new IntersectionObserver((entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      sight.unobserve(target);
      draw(target);
    }
  });
  for (const figure of plots) {
    if (figure.matches(".solid")) sight.observe(figure);
    else setTimeout(draw, 0, figure);
  }
  setTimeout(() => (document.body.dataset.drawn = ""));
})();
