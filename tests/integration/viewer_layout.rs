//! Each page can be read in a phone's, a tablet's and a laptop's window.

use serde_json::json;

use crate::support::browser::Browser;
use crate::viewer::Viewer;
use crate::viewer_sequences::learned_history;

/// Finds the text that its own box cuts off, and the names that wrap in a column of under 25 characters.
const UNREADABLE: &str = "[...document.querySelectorAll('main :is(td, tbody th, td *, tbody th *)')].filter(each => {
    const isCut = each.scrollWidth > each.clientWidth + 1 && getComputedStyle(each).overflowX != 'visible';
    const wraps = each.matches('.subject') && each.getClientRects().length > 1;
    return isCut || (wraps && each.closest('td, th').offsetWidth < 200);
}).map(each => each.textContent)";

/// Fails unless all that the selector finds lies within the window's width.
#[track_caller]
fn assert_in_view(browser: &Browser, selector: &str, name: &str) {
    let outside = format!(
        "[...document.querySelectorAll({})].filter(each => {{
            const box = each.getBoundingClientRect(), frame = each.closest('.scroll').getBoundingClientRect();
            return !box.width || box.left < frame.left || box.right > frame.right;
        }}).map(each => each.textContent)",
        json!(selector)
    );
    assert_eq!(browser.evaluate(&outside), json!([]), "{name}");
}

/// At each width the page fits, and its names and each "Since" can be read. It asked for nothing that failed, and has a
/// name for each link and field. A screenshot of each width and theme goes to target/tmp/screenshots.
#[track_caller]
pub fn look(browser: &Browser, page: &str) {
    for width in [390, 768, 1280] {
        let name = format!("{page}-{width}");
        browser.resize(width, 900);
        for theme in ["dark", "light"] {
            browser.prefer(theme);
            browser.screenshot(&format!("{name}-{theme}"));
        }
        assert_eq!(browser.evaluate("document.documentElement.scrollWidth <= innerWidth"), true, "{name}");
        assert_eq!(browser.evaluate(UNREADABLE), json!([]), "{name}");
        assert_in_view(browser, ".heat .name a, .heat .since", &name);
        if width < 860 {
            assert_in_view(browser, ".stacks tbody td:not(:empty, details *)", &name);
        }
    }
    assert_eq!(browser.complaints(), [""; 0], "{page}");
    let nameless = "[...document.querySelectorAll('a, input:not([type=hidden]), select, textarea')]
        .filter(each => !(each.textContent.trim() || each.ariaLabel || each.labels?.length)).length";
    assert_eq!(browser.evaluate(nameless), 0, "{page}");
}

#[test]
#[ignore = "needs Chromium"]
fn long_names_and_values_are_whole_and_the_chosen_identity_is_in_view() {
    let project = learned_history(3);
    let (viewer, browser) = (Viewer::start(&project, &[]), Browser::start());
    let open = |path: &str| browser.open(&format!("{}{path}", viewer.url));
    open("/");
    look(browser.shows("Since"), "learned-history");
    look(browser.follow_text("Drift").shows("all-its-protection-rules"), "learned-drift");
    look(browser.follow_text("Findings").shows("all-its-protection-rules"), "learned-findings");
    look(browser.follow("tbody th a").shows("#delete as alice"), "learned-finding");
    browser.follow_text("Runs").follow("tbody a");
    browser.evaluate("document.querySelectorAll('.operations').forEach(each => each.open = true)");
    look(browser.shows("needs a queue"), "learned-run");

    open("/matrix?identity=bob");
    look(&browser, "learned-matrix");
    assert_eq!(browser.texts(".grid thead th"), ["Request", "bob", "alice", "anonymous"]);
    browser.resize(390, 900);
    assert_in_view(&browser, ".grid td[data-label=bob] .chip", "bob's column");
    assert_eq!(browser.texts(".grid td[data-label=bob] .vulnerable"), ["200 vulnerable"]);

    open("/sql?q=SELECT hex(zeroblob(100)) || 'middle' AS a, hex(zeroblob(2000)) || 'end' AS b");
    browser.click("td summary");
    look(browser.shows("0middle").shows("0end"), "long-values");
}
