{
  const panel = document.getElementById("thresholds");
  const stops = JSON.parse(document.getElementById("stops").textContent);
  const slider = panel.querySelector("input");
  const back = panel.querySelector("button");
  const show = () => {
    const stop = stops[slider.value];
    for (const place of panel.querySelectorAll("[data-show]")) {
      place.textContent = stop[place.dataset.show];
    }
    slider.setAttribute("aria-valuetext", stop.threshold);
    back.hidden = slider.value === slider.defaultValue;
  };
  slider.addEventListener("input", show);
  back.addEventListener("click", () => {
    slider.value = slider.defaultValue;
    show();
  });
  show();
}
