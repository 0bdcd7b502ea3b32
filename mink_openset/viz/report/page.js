// By default, plotly has a button that uploads a chart with its data.
const OPTIONS = { showSendToCloud: false, responsive: true, displaylogo: false };
const FONT = { family: "system-ui, sans-serif", color: "#222" };

const unpack = (text) => Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));

// Names are only ever set as text.
function add(parent, tag, text = "", style = {}) {
  const element = parent.appendChild(document.createElement(tag));
  element.textContent = text;
  Object.assign(element.style, style);
  return element;
}

function explain(legend, view) {
  legend.replaceChildren();
  add(legend, "b", view.title);
  add(legend, "p", view.note).className = "aside";
  for (const [name, background] of view.swatches) {
    const row = add(legend, "div");
    add(row, "i", "", { background });
    row.append(name);
  }
  if (!view.bar) return;
  const background = `linear-gradient(to top, ${view.bar.stops})`;
  const bar = Object.assign(add(legend, "div", "", { background }), { className: "bar" });
  for (const [text, share] of view.bar.ticks) add(bar, "span", `– ${text}`, { bottom: `${100 * share}%` });
}

function showScene(section, scene) {
  const cloud = section.querySelector(".cloud"), buttons = section.querySelector("nav");
  const xyz = new Float32Array(unpack(scene.xyz).buffer), count = xyz.length / 3;
  const [x, y, z] = [0, 1, 2].map((axis) => xyz.subarray(axis * count, (axis + 1) * count));

  // Without perspective, plotly shows two units of the aspect ratio over the plot's height.
  const [width, height] = scene.size, reach = 2;
  const pixels = 0.95 * Math.min(cloud.clientWidth / width, cloud.clientHeight / height);
  const side = (2 * reach * pixels) / (cloud.clientHeight / 2);
  const axis = () => ({ visible: false, range: [-reach, reach], showspikes: false });
  const [ex, ey, ez] = scene.towards.map((part) => part * 2 * side);
  const layout = {
    margin: { l: 0, r: 0, t: 0, b: 0 },
    uirevision: "kept",
    scene: {
      xaxis: axis(), yaxis: axis(), zaxis: axis(), hovermode: false,
      aspectmode: "manual", aspectratio: { x: side, y: side, z: side },
      camera: { eye: { x: ex, y: ey, z: ez }, projection: { type: "orthographic" } },
    },
  };
  const size = Math.min(Math.max(1.1 * scene.spacing * pixels, 1.3), 5);

  function choose(name) {
    const bytes = unpack(scene.views[name].colors);
    const color = Array.from({ length: count }, (_, i) => `rgb(${bytes.subarray(3 * i, 3 * i + 3)})`);
    const marker = { size, color, line: { width: 0 } };
    Plotly.react(cloud, [{ type: "scatter3d", mode: "markers", x, y, z, marker, hoverinfo: "skip" }], layout, OPTIONS);
    for (const button of buttons.children) button.ariaPressed = button.textContent === name;
    explain(section.querySelector(".legend"), scene.views[name]);
  }
  for (const name of Object.keys(scene.views)) add(buttons, "button", name).onclick = () => choose(name);
  choose("class");
}

for (const [section, figures] of Object.entries(FIGURES)) {
  document.querySelectorAll(`[data-chart="${section}"]`).forEach((place, i) => {
    Plotly.newPlot(place, figures[i].data, { font: FONT, ...figures[i].layout }, OPTIONS);
  });
}
// The scenes take a moment, so the charts are painted first.
document.querySelectorAll(".scene").forEach((section, i) => setTimeout(showScene, 50, section, SCENES[i]));
