//! What the viewer and the HTML report let a keyboard do.

use crate::support::browser::{Browser, CONTROL, ENTER, ESCAPE};
use crate::support::invoices::invoice;
use crate::support::past::past;
use crate::support::wait_until;
use crate::viewer::Viewer;

#[test]
#[ignore = "needs Chromium"]
fn a_command_is_copied_the_focus_stays_in_a_form_and_the_picker_closes() {
    let project = past([(1, invoice())]);
    let (viewer, browser) = (Viewer::start(&project, &[]), Browser::start());
    let open = |path: &str| browser.open(&format!("{}{path}", viewer.url));
    let control = |key: &str| browser.press(&format!("{CONTROL}{key}"));
    let pasted = || {
        open("/sql");
        browser.click("[name=q]");
        ["a", "v"].into_iter().for_each(control);
        browser.texts("[name=q]").remove(0)
    };

    open("/findings");
    browser.follow("tbody th a").tab_to(".copy");
    let command = browser.texts(".command").remove(0);
    browser.press(ENTER);
    wait_until("it is copied", || browser.texts(".copy") == ["Copied"]);
    assert!(command.starts_with("curl -i") && pasted() == command);
    ["a", "x"].into_iter().for_each(control);
    browser.press("1");
    ["a", "x"].into_iter().for_each(control);

    project.veridor(&["report", "--format", "html", "--output", "report.html"]).exits(0);
    browser.open(&format!("file://{}", project.path("report.html").display()));
    browser.tab_to(".command");
    ["a", "c"].into_iter().for_each(control);
    assert_eq!(pasted(), command);

    browser.submit("[name=q]", &format!("SELECT 42{CONTROL}{ENTER}"));
    browser.press("0");
    assert_eq!([browser.texts("td"), browser.texts("[name=q]")], [["42"], ["SELECT 420"]]);
    for path in ["/", "/matrix", "/findings"] {
        open(path);
        assert!(browser.submit("[name=filter]", &format!("invoice{ENTER}")).has_focus("[name=filter]"), "{path}");
    }
    assert!(browser.follow("form button").has_focus("form button"));
    assert!(browser.follow_text("Matrix").has_focus("body"));

    let is_open = || browser.evaluate("document.querySelector('.picker').open") == true;
    browser.tab_to(".picker summary");
    browser.press(ENTER);
    browser.tab_to(".picker a");
    assert!(is_open());
    browser.press(ESCAPE);
    assert!(!is_open() && browser.has_focus(".picker summary"));
    for leave in [&(|| browser.click("h1")) as &dyn Fn(), &|| browser.tab_to("[name=filter]")] {
        browser.click(".picker summary");
        assert!(is_open());
        leave();
        assert!(!is_open());
    }
    assert_eq!(browser.complaints(), [""; 0]);
}
