"use strict";
// Users' ids and labels reach the page only as text nodes.
(() => {
  const PRINT_WIDTH = 680;
  const dataOf = (element) => JSON.parse(element.querySelector(":scope > script").textContent);
  const make = (tag, ...children) => {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
  };

  function drawCharts() {
    const charts = [...document.querySelectorAll(".chart")];
    for (const chart of charts) {
      const { data, layout } = dataOf(chart);
      const shared = {
        height: 240,
        margin: { l: 10, r: 10, t: 10, b: 10 },
        font: { family: "system-ui, sans-serif", size: 12 },
        legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
        xaxis: { automargin: true },
      };
      Plotly.newPlot(chart, data, { ...shared, ...layout }, { displayModeBar: false });
    }
    const resize = (widthOf) => {
      for (const chart of charts) Plotly.relayout(chart, { width: widthOf(chart) });
    };
    const toScreen = () => resize((chart) => chart.parentElement.clientWidth);
    addEventListener("resize", () => matchMedia("print").matches || toScreen());
    addEventListener("afterprint", toScreen);
    addEventListener("beforeprint", () =>
      resize((chart) => PRINT_WIDTH * (chart.closest(".half") ? 0.49 : 1)),
    );
  }

  function connectSlider(section) {
    const { budgets, figures } = dataOf(section);
    const slider = section.querySelector("input");
    const show = () => {
      const x = budgets[slider.value];
      const own = figures[slider.value];
      section.querySelectorAll("dd").forEach((cell, place) => (cell.textContent = own[place][1]));
      slider.setAttribute("aria-valuetext", own[0][1]);
      const line = { color: "#556070", width: 1, dash: "dot" };
      Plotly.relayout(section.querySelector(".chart"), {
        shapes: [{ type: "line", x0: x, x1: x, y0: 0, y1: 1, yref: "paper", line }],
      });
    };
    slider.addEventListener("input", show);
    show();
  }

  const number = (value) => (value + 0).toLocaleString("en-US", { maximumFractionDigits: 2 });
  const percent = (share) => `${Math.round(100 * share)}%`;

  function whyNotMore(setBy, nextGain) {
    const more = `One more a year would ${nextGain > 0 ? "gain" : "lose"} ${number(Math.abs(nextGain))}`;
    const reasons = new Map([
      ["unmeasured", "This channel could not be measured, so it follows today's contacts."],
      ["no clear rise", "This channel shows no clear rise in revenue, so it gets no money."],
      ["beyond the evidence", "More would go beyond the levels that the evidence covers."],
      ["would not pay", `${more}.`],
      ["budget", `${more}, but the budget earns more with other customers.`],
      ["do_not_contact", "This customer may not be contacted in this channel."],
      ["pooled_account", "This id stands for many people, so there is nobody to contact."],
    ]);
    return reasons.get(setBy) ?? `This is set by ${setBy}.${nextGain == null ? "" : ` ${more}.`}`;
  }

  function explain(row, channels) {
    const title = make("h3", row.customer_id + (row.owner ? `, with ${row.owner}` : ""));
    if (row.p_active === null) {
      return [title, make("p", "No purchase to forecast from, and so no contact.")];
    }
    let story = `The chance that they are still buying is ${percent(row.p_active)}, and with no `;
    story += `contact their CLV would be ${number(row.clv_without_contact)}. `;
    if (row.wallet != null) {
      story += `The firm has ${percent(row.share)} of a wallet of ${number(row.wallet)}. `;
    }
    story += channels.some((name) => row[`contacts_${name}`])
      ? `These contacts cost ${number(row.annual_cost)} a year and gain ${number(row.gain)} ` +
        `after that cost, for a CLV of ${number(row.clv)}.`
      : "They get no contact.";
    const items = channels.map((name) => {
      const deals = row[`deal_contacts_${name}`] ? `, ${row[`deal_contacts_${name}`]} for deals` : "";
      return make(
        "li",
        make("strong", `${name}: ${row[`contacts_${name}`]} a year`),
        ` (today ${row[`today_${name}`]}${deals}). `,
        whyNotMore(row[`set_by_${name}`], row[`next_gain_${name}`]),
      );
    });
    return [title, make("p", story), make("ul", ...items)];
  }

  async function connectLookup(section) {
    const { customers, channels } = dataOf(section);
    const bytes = Uint8Array.from(atob(customers), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
    const { columns, all } = await new Response(stream).json();
    const ids = columns.customer_id;
    const folded = ids.map((id) => id.toLowerCase());
    const box = section.querySelector("input");
    const show = () => {
      const typed = box.value.trim();
      const loosely = typed.toLowerCase();
      const exact = typed ? ids.indexOf(typed) : 0;
      const place = exact >= 0 ? exact : folded.indexOf(loosely);
      const near = ids.filter((_, at) => folded[at].includes(loosely)).slice(0, 8);
      section.querySelector("datalist").replaceChildren(...near.map((id) => new Option(id, id)));
      const row = Object.fromEntries(Object.entries(columns).map(([key, own]) => [key, own[place]]));
      const rest = ` among the ${number(ids.length)} who gain most. The reasons table has everyone`;
      const missing = make("p", `No customer has the id ${typed}${all > ids.length ? rest : ""}.`);
      section.querySelector("#answer").replaceChildren(...(place < 0 ? [missing] : explain(row, channels)));
    };
    box.addEventListener("input", show);
    show();
  }

  drawCharts();
  document.querySelectorAll("#budgets").forEach(connectSlider);
  document.querySelectorAll("#lookup").forEach(connectLookup);
})();
