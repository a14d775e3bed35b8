// Cells and labels reach the page only through textContent, so they stay text.
// The form's own properties are never read, since a field named like one would hide it.
const fields = [...document.querySelectorAll("label > [name]")];
const byId = id => document.getElementById(id);
const digits = value => Math.abs(value) < 1000 ? {maximumSignificantDigits: 4} : {maximumFractionDigits: 0};
const shown = value => typeof value === "number" ? value.toLocaleString("en", digits(value)) : value;
let latest = 0;

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), {textContent: text, className});
}

function record() {
  const cell = field => field.type === "number" ? field.valueAsNumber : field.value;
  return Object.fromEntries(fields.map((field, i) => [names[i], field.value === "" ? null : cell(field)]));
}

function summary(row) {
  const entries = Object.entries(row).filter(([name]) => !name.startsWith("reason_"));
  const [[firstName, first], ...others] = entries;
  if (first === null) return ["Fill in at least one field.", ""];
  if (firstName !== "prediction") {
    return [`${firstName} ${shown(first)}`, others.map(([name, value]) => `${name} ${shown(value)}`).join(" · ")];
  }
  if ("low_90" in row) return [shown(first), `90% interval: ${shown(row.low_90)} to ${shown(row.high_90)}`];
  const likeliest = others.sort((a, b) => b[1] - a[1]).slice(0, 5);
  const shares = likeliest.map(([name, share]) => `${name.replace("probability_", "")}: ${(100 * share).toFixed(1)}%`);
  return [first, shares.join(" · ")];
}

function showReasons(row) {
  // A reason ends with its part, as in "tenure = 2 (+0.18)".
  const reasons = Object.entries(row)
    .filter(([name, text]) => name.startsWith("reason_") && text)
    .map(([, text]) => text.match(/^(.*) \(([^(]*)\)$/s));
  const largest = Math.max(...reasons.map(([, , part]) => Math.abs(part)));
  byId("why").hidden = !reasons.length;
  byId("reasons").replaceChildren(...reasons.map(([, cause, part]) => {
    const width = 50 * Math.abs(part) / largest;
    const bar = element("span", "", part < 0 ? "bar orange" : "bar");
    bar.appendChild(element("i", "")).style.cssText = `width:${width}%;left:${part < 0 ? 50 - width : 50}%`;
    const line = element("tr", "");
    line.append(element("td", cause), element("td", ""), element("td", part.replace("-", "−"), "n"));
    line.children[1].append(bar);
    return line;
  }));
}

async function predict() {
  const turn = ++latest;
  const reply = await fetch(nReasons ? `predict?reasons=${nReasons}` : "predict", {method: "POST", body: JSON.stringify(record())})
    .then(response => response.json())
    .catch(() => ({error: "The server did not answer."}));
  // A slow answer must not replace that to a later change.
  if (turn !== latest) return;
  const row = reply.error ? {} : reply.predictions[0];
  [byId("answer").textContent, byId("details").textContent] = reply.error ? ["No answer", reply.error] : summary(row);
  byId("answer").parentElement.classList.toggle("warning", Boolean(reply.error));
  byId("notices").replaceChildren(...(reply.notices ?? []).map(notice => element("li", notice, "serious")));
  if (nReasons) showReasons(row);
}

document.addEventListener("change", predict);
document.addEventListener("submit", async event => {
  event.preventDefault();
  await predict();
  byId("result").scrollIntoView({block: "nearest"});
});
predict();
