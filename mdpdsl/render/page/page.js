// The report's own lines, which follow explorer.js in one script.
byId("explorer").hidden = false;
explore(JSON.parse(byId("data").textContent));
addEventListener("load", markOverflow);
