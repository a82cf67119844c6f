const plots = document.querySelectorAll(".plot");
const config = { responsive: true, displaylogo: false, modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]] };
// A finger that is dragged over a plot must scroll the page.
const dragmode = matchMedia("(any-pointer: coarse)").matches ? false : "zoom";
const clear = { paper_bgcolor: "#fff0", plot_bgcolor: "#fff0", hoverlabel: { bgcolor: "#fff" } };
for (const plot of plots) {
  const { data, layout } = JSON.parse(plot.nextElementSibling.textContent);
  Plotly.newPlot(plot, data, { ...layout, ...clear, dragmode }, config);
}

// plotly does not notice paper. Every browser says that it will print, and some then lay the page out on it.
const resize = (width) => plots.forEach((plot) => Plotly.relayout(plot, { width: width(plot) }));
addEventListener("beforeprint", () => resize(() => 460)); // fits half of a lying A4
matchMedia("print").addEventListener("change", ({ matches }) => matches && resize((plot) => plot.clientWidth));
addEventListener("afterprint", () => plots.forEach((plot) => Plotly.relayout(plot, { width: null, autosize: true })));
