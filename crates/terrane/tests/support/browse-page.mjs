// Uses the pages that the scenario render/page-in-a-browser wrote, and prints each rule that holds.

import { deepEqual, equal, match, ok } from "node:assert/strict";
import { execSync } from "node:child_process";
import { createRequire } from "node:module";
import { pathToFileURL } from "node:url";

const { chromium } = createRequire(`${process.env.LAB}/browser/`)("playwright-core");
const browser = await chromium.launch({
  executablePath: execSync("command -v chromium", { encoding: "utf8" }).trim(),
  chromiumSandbox: process.getuid() !== 0,
  args: ["--disable-gpu", "--disable-quic"],
});
const page = await browser.newPage({ viewport: { width: 1280, height: 800 } });
const surprises = [];
page.on("request", (request) => request.isNavigationRequest() || surprises.push(request.url()));
page.on("console", (message) => surprises.push(message.text()));
page.on("pageerror", (error) => surprises.push(error.message));

const texts = (selector) => page.locator(selector).allTextContents();
const count = (selector) => page.locator(selector).count();
const rows = () => texts("summary code");
const boxes = () => texts(".box b");
const focused = () => page.locator(":focus").locator("code, b").textContent();
const button = (name) => page.getByRole("button", { name });

async function press(...keys) {
  for (const key of keys) await page.keyboard.press(key);
}

/** Afresh, even if only the part after # differs. */
async function open(address) {
  await page.goto("about:blank");
  await page.goto(address);
}

async function allInView(selector) {
  const { width, height } = page.viewportSize();
  const places = await Promise.all((await page.locator(selector).all()).map((it) => it.boundingBox()));
  const isInView = (it) => it && it.x >= 0 && it.y >= 0 && it.x + it.width <= width && it.y + it.height <= height;
  return places.length > 0 && places.every(isInView);
}

/** Each rule also asserts that the page made no request, broke no policy and threw nothing. */
async function rule(name, file, check) {
  await open(pathToFileURL(`${file}.html`).href);
  await check();
  deepEqual(surprises, [], name);
  console.log(name);
}

const server = (site, index) => `module.site["${site}"].terraform_data.server[${index}]`;
const MARKUP = 'terraform_data.markup["</script><img src=x onerror=alert(1)>"]';
const SERVERS = [server("us", 0), server("us", 1), server("eu", 0), server("eu", 1)];
const ALL = [...SERVERS, "terraform_data.image", MARKUP, "output.release"];

await rule("The gravest changes come first, each with its cause.", "small", async () => {
  deepEqual(await texts("h1"), ["Plan: 3 to add, 1 to change, 4 to destroy."]);
  deepEqual(await rows(), ALL);
  equal(await page.locator(".Replace summary .faint", { hasText: /^forced by triggers_replace/ }).count(), 2);
  match(await page.innerText("#counting"), /^2 replaced, and 2 destroyed for good\. A replacement counts twice/);
});

await rule("Users' text stays text.", "small", async () => {
  await page.click(".Create summary");
  match(await page.locator(".Create pre").innerText(), /<!--<script>\n +- <a href=x>not a removal<\/a>\n/);
  equal(await count("img, pre a, .Create .removed"), 0);
  equal(await count(".Create .added"), 3);
});

await rule("Search reads addresses, causes and diffs, and narrows the graph.", "small", async () => {
  await page.fill("#search", '"EU"] [1]');
  deepEqual(await rows(), [server("eu", 1)]);
  deepEqual(await texts("summary mark"), ['"eu"]', "[1]"]);
  deepEqual(await boxes(), ["terraform_data.server", "terraform_data.monitor"]);
  await page.fill("#search", "forced");
  deepEqual(await rows(), SERVERS.slice(2));
  await page.fill("#search", "image-2");
  deepEqual(await rows(), ["terraform_data.image"]);
  await page.fill("#search", ".*");
  deepEqual([await rows(), await texts("#list-status")], [[], ["0 of 7 changes"]]);
});

await rule("A total shows only its kind of change.", "small", async () => {
  await button(/^2 Destroy$/).click();
  deepEqual(await rows(), SERVERS.slice(0, 2));
  await button(/^2 Destroy$/).click();
  deepEqual(await rows(), ALL);
});

await rule("Diffs and the graph fold and unfold.", "small", async () => {
  equal(await count("pre:visible"), 0);
  await page.click(".Update summary");
  match(await page.locator("pre:visible").innerText(), /~ input += "image-1" -> "image-2"/);
  await button("Unfold all").click();
  await page.locator(".Output pre").waitFor();
  equal(await count("pre:visible"), ALL.length);
  await button(/^Fold all/).click();
  equal(await count("pre:visible, .box:visible"), 0);
  await button("Unfold graph").click();
  equal(await count(".box:visible"), 4);
  await button("Fold graph").click();
  equal(await count(".box:visible"), 0);
});

await rule("The graph leads from changes to what depends on them.", "small", async () => {
  await press("g");
  deepEqual(await texts(".box .tally"), ["1 update", "1 create", "2 destroy, 2 replace", "unchanged"]);
  equal(await count("#canvas path"), 2);
  await button("terraform_data.server").click();
  deepEqual(await boxes(), ["terraform_data.image", "terraform_data.server", "terraform_data.monitor"]);
  deepEqual(await rows(), SERVERS);
  await button("Show all blocks").click();
  deepEqual(await rows(), ALL);
});

await rule("The keyboard is enough.", "small", async () => {
  await press("u", "f", "j", "j", "j", "k", "Enter");
  deepEqual(await texts("[open] code"), [ALL[1]]);
  await press("u");
  equal(await count("[open]"), ALL.length);
  await press("/", "f", "o", "r", "c", "e", "d", "Enter");
  equal(await focused(), server("eu", 0));
  await press("Escape", "g", "ArrowDown");
  equal(await focused(), "terraform_data.markup");
  await press("ArrowRight", "Enter");
  deepEqual([await focused(), await rows()], ["terraform_data.server", SERVERS]);
  await press("Escape", "Tab", "Tab", "Tab");
  deepEqual([await focused(), await rows()], [ALL[0], ALL]);
});

await rule("Colours follow the system's mode.", "small", async () => {
  const brightness = async (colorScheme) => {
    await page.emulateMedia({ colorScheme });
    const { color, backgroundColor } = await page.evaluate(() => ({ ...getComputedStyle(document.body) }));
    return [color, backgroundColor].map((rgb) => (Number(rgb.match(/\d+/)[0]) > 128 ? "light" : "dark")).join(" on ");
  };
  deepEqual([await brightness("dark"), await brightness("light")], ["light on dark", "dark on light"]);
});

await rule("At 390 pixels diffs wrap, and nothing scrolls sideways.", "mixed", async () => {
  await page.setViewportSize({ width: 390, height: 700 });
  await press("u");
  await page.locator(".Drift pre").waitFor();
  const overflows = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).length;
  equal(await page.locator("html, details, pre, .line").evaluateAll(overflows), 0);
  const { height } = await page.locator(".Drift .removed").last().boundingBox();
  ok(height > 30);
  await page.setViewportSize({ width: 1280, height: 800 });
});

await rule("The page opens on what is destroyed or replaced, and why, below its first warnings.", "mixed", async () => {
  ok(await allInView("#list .Destroy, #list .Replace, h3.cause:has(+ .Replace), #remarks details"));
  match(await page.innerText("h3:has(+ .Replace + .Replace)"), /^Because var\.zone .*"b"/);
  deepEqual(await texts("#remarks .badge"), ["Warning", "Warning", "Warning"]);
  await button("Show 1 more warning and 1 more note").click();
  await press("Enter");
  match(await page.innerText("#remarks [open]"), /on main\.tf line \d+[\s\S]*Fourth\./);
});

await rule("Deposed, read and drifted objects have rows, and what undoes drift is marked.", "mixed", async () => {
  match(await page.innerText(".Destroy summary"), /terraform_data\.stuck \(deposed object \w+\)\s+left over from/);
  match(await page.innerText(".Read summary"), /data\.local_file\.later\s+depends on a resource/);
  match(await page.innerText(".Drift summary"), /local_file\.note\s+has been deleted/);
  deepEqual(await texts("summary:has(.flag) code"), ["local_file.note"]);
  await page.fill("#search", "undoes");
  deepEqual([await rows(), await texts("#list .badge")], [["local_file.note"], ["Create"]]);
});

await rule("A failed plan opens on its error, and lists what was planned.", "failed", async () => {
  match(await page.innerText("#notices"), /^Planning failed/);
  match(await page.innerText(".Error"), /terraform_data\.checked[\s\S]*var\.zone is "c"[\s\S]*No such zone\./);
  ok(await allInView(".Error pre"));
  ok((await rows()).includes("terraform_data.subnet"));
});

await rule("Only blocks with instances are drawn, and arrows lead through the others.", "mixed", async () => {
  await press("g");
  equal((await boxes()).filter((name) => name.includes("absent")).length, 0);
  await button("terraform_data.subnet").click();
  deepEqual(
    await boxes(),
    ["subnet", "server", "monitor"].map((name) => `terraform_data.${name}`),
  );
  equal(await count("#canvas path"), 2);
});

await rule("A chosen block brings its dependents into the list, whatever the search holds.", "mixed", async () => {
  await page.fill("#search", "private");
  await button(/Replace$/).click();
  deepEqual(await rows(), ["terraform_data.subnet"]);
  await press("g", "Enter");
  deepEqual(await rows(), ["terraform_data.server", "terraform_data.subnet"]);
  match(await page.innerText("#unchanged"), /do not change: terraform_data\.monitor$/);
  ok(await allInView(".box, #list details:first-of-type summary"));
  await press("Enter");
  deepEqual(await rows(), ["terraform_data.subnet"]);
});

await rule("Each change has a link, and the address keeps the search.", "small", async () => {
  const links = await page.locator("summary a").evaluateAll((all) => all.map((link) => link.href));
  equal(new Set(links).size, ALL.length);
  await open(links[ALL.indexOf(MARKUP)]);
  deepEqual([await focused(), await texts("[open] code")], [MARKUP, [MARKUP]]);
  await page.fill("#search", '"eu"] ');
  await button(/^2 Replace$/).click();
  await page.locator("summary a").last().click();
  await open(page.url());
  deepEqual([await page.inputValue("#search"), await rows()], ['"eu"] ', SERVERS.slice(2)]);
  deepEqual([await focused(), await texts('[aria-pressed="true"]')], [SERVERS[3], ["2 Replace"]]);
  await page.goto(`${links[0].split("#")[0]}#kind=%&block=none&change=none`);
  await page.locator("#list .Output").waitFor();
  deepEqual(await rows(), ALL);
});

await rule("Filters keep what is unfolded.", "small", async () => {
  await page.click(".Update summary");
  await page.fill("#search", "server");
  await page.locator(".Replace summary").first().click();
  await page.fill("#search", "nothing at all");
  await page.fill("#search", "");
  deepEqual(await texts("[open] code"), [SERVERS[2], "terraform_data.image"]);
});

await rule("Focus survives Esc.", "large", async () => {
  await press("/", ..."v500-1", "Enter", "Escape");
  deepEqual([await focused(), await page.inputValue("#search")], ["terraform_data.b500[1]", ""]);
  ok(await allInView(":focus"));
  await press("/", ..."v1999-", "Enter", "g", "Escape");
  equal(await focused(), "terraform_data.b1999");
  await press("/", "x", "Escape");
  equal(await count("#search:focus"), 1);
});

await rule("Printing shows every diff and warning, and leaves the page as it was.", "mixed", async () => {
  const [changes, before] = [(await rows()).length, await page.innerHTML("body")];
  await page.emulateMedia({ media: "print" });
  await page.locator("#paper .Drift pre").waitFor();
  deepEqual([await count("main pre:visible"), await count("#remarks pre:visible")], [changes, 5]);
  await page.emulateMedia({ media: "screen" });
  await page.locator("#paper pre").first().waitFor({ state: "detached" });
  await page.evaluate(() => {
    addEventListener("beforeprint", () =>
      Object.assign(window, { printed: document.querySelectorAll("main pre").length }),
    );
  });
  await page.pdf();
  deepEqual([await page.evaluate("printed"), await page.innerHTML("body")], [changes, before]);
  await page.emulateMedia({ media: null });
});

await rule("The policy refuses a request.", "small", async () => {
  const refused = page.waitForEvent("console", (message) => message.text().includes("Content Security Policy"));
  equal(await page.evaluate(() => fetch("data:,").then(Boolean, () => false)), false);
  await refused;
  await page.goto("about:blank");
  surprises.length = 0;
});

await rule("An empty plan says so, and offers nothing to search.", "empty", async () => {
  match(await page.innerText("h1"), /^No changes\./);
  equal(await count("input:visible, button:visible"), 0);
});

await rule("10,000 changes make few elements, and each can be found.", "large", async () => {
  deepEqual([await texts("#list-status"), await count("summary"), await count("pre")], [["10,000 changes"], 100, 0]);
  ok((await count("*")) < 1600);
  await press("u");
  await page.locator("pre").nth(99).waitFor();
  ok((await count("*")) < 4000);
  await page.locator("summary").last().focus();
  await press("j");
  equal(await count("summary"), 200);
  await page.click("#more");
  equal(await count("summary"), 300);
  await page.fill("#search", "v1999-4");
  deepEqual(await rows(), ["terraform_data.b1999[4]"]);
});

await rule("A link to a far change makes only the rows around it.", "large", async () => {
  await open(`${page.url()}#change=terraform_data.b999[4]`);
  deepEqual([await focused(), await count("summary"), await count("[open]")], ["terraform_data.b999[4]", 100, 1]);
  const [first] = await rows();
  await button("Show 100 of the 9,900 before these").click();
  await press("j");
  deepEqual([await focused(), await count("summary"), await count("[open]")], [first, 200, 1]);
});

await rule("A graph of 2,000 blocks is shown a part at a time.", "large", async () => {
  await press("g");
  const first = await boxes();
  deepEqual([first.length, first[7]], [12 * 8, "93 more blocks"]);
  await button("93 more blocks").first().click();
  ok((await boxes()).slice(0, 7).every((name) => !first.includes(name)));
  await button("Later steps").click();
  match(await page.innerText("#graph-status"), /^2,000 blocks, steps 12 to 20 of 20\./);
  await button("terraform_data.b1900").click();
  deepEqual((await boxes()).slice(-2), ["terraform_data.b1800", "terraform_data.b1900"]);
});

await rule("A chosen block's dependents come into view.", "large", async () => {
  await page.goto(`${page.url()}#block=terraform_data.b1407`);
  await page.locator('.box[aria-pressed="true"]').waitFor();
  ok(await allInView('.box[aria-pressed="true"], .box[aria-pressed="true"] ~ .box'));
  deepEqual([(await boxes()).at(-1), (await rows()).length], ["terraform_data.b1907", 30]);
});

await rule("Many blocks that depend on many are drawn as if each edge were stored.", "joined", async () => {
  const { blocks } = JSON.parse(await page.locator("#data").textContent());
  equal(blocks.flatMap((block) => block.dependencies).length, 40);
  match((await texts("#graph-status"))[0], /^40 blocks\./);
  deepEqual([await count(".box"), await count("#canvas path")], [16, 64]);
  await press("g", "Enter");
  equal((await rows()).length, 21);
});

await browser.close();
