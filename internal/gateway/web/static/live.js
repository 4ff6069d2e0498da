// Every page works without this script. It keeps a page current while messages
// are on their way, and stops a token from being typed into an unencrypted page.
"use strict";

const pause = 2000;

function inUse(region) {
  const selection = getSelection();
  return region.contains(document.activeElement) ||
    region.querySelector("input:checked, a:hover") !== null ||
    (!selection.isCollapsed && selection.containsNode(region, true));
}

// show copies in the live regions of a newer page, but for those in use, and
// reports whether there is reason to look again.
function show(fresh) {
  let again = "refresh" in fresh.body.dataset;
  for (const region of document.querySelectorAll("[data-live]")) {
    const newer = fresh.getElementById(region.id);
    if (newer === null || newer.isEqualNode(region)) {
      continue;
    }
    if (inUse(region)) {
      again = true;
    } else {
      region.replaceWith(newer);
    }
  }
  return again;
}

function refresh() {
  if (document.hidden) {
    document.addEventListener("visibilitychange", refresh, { once: true });
    return;
  }
  // Unlike DOMParser, this needs no exception to the Trusted Types policy.
  const request = new XMLHttpRequest();
  request.open("GET", document.body.dataset.refresh);
  request.responseType = "document";
  request.timeout = 15 * pause;
  request.onloadend = () => {
    if (request.status !== 200) {
      setTimeout(refresh, 5 * pause);
    } else if (request.response.getElementById("token") !== null) {
      location.assign(request.responseURL); // The session has ended.
    } else if (show(request.response)) {
      setTimeout(refresh, pause);
    }
  };
  request.send();
}

if ("refresh" in document.body.dataset) {
  setTimeout(refresh, pause / 2);
}

const insecure = document.getElementById("insecure");
if (insecure !== null && !isSecureContext) {
  insecure.hidden = false;
  for (const control of insecure.closest("form").elements) {
    control.disabled = true;
  }
}
