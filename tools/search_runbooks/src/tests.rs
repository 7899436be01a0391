use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use belljar_sdk::Value;
use belljar_sdk::testing::TestHost;
use tempfile::TempDir;

use crate::search::Found;
use crate::search_in;

fn folder<T: AsRef<[u8]>>(files: &[(&str, T)]) -> TempDir {
    let root = TempDir::new().unwrap();
    for (name, contents) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, contents).unwrap();
    }
    root
}

fn find(root: impl AsRef<Path>, query: &str) -> Found {
    search_in(root.as_ref(), query, 3).unwrap()
}

fn paths(found: &Found) -> Vec<&str> {
    found.results.iter().map(|hit| hit.path.as_str()).collect()
}

#[test]
fn finds_the_shops_runbooks() {
    let root = concat!(env!("CARGO_MANIFEST_DIR"), "/../../demo/runbooks");
    for (query, path, advice) in [
        ("checkout latency", "checkout/high-latency.md", "DB_POOL_SIZE"),
        (
            "What do I do when metrics time out?",
            "observability/metrics-unavailable.md",
            "retry twice",
        ),
        ("expiring certificates", "platform/certificate-expiry.md", "cmctl renew"),
    ] {
        let best = &find(root, query).results[0];
        assert_eq!(best.path, path);
        assert!(best.passage.contains(advice), "{best:?}");
    }
    assert_eq!(find(root, "is the zeppelin").matched, 0);
}

#[test]
fn each_form_of_a_word_finds_the_others() {
    let words = [
        "warn warning warnings",
        "setting settings",
        "status statuses",
        "alias aliases aliased",
        "pause pauses paused pausing",
        "process processes processing",
        "cpu cpus",
        "latency latencies",
    ];
    let forms: Vec<_> = words.iter().flat_map(|word| word.split(' ')).collect();
    let names: Vec<_> = (0..forms.len()).map(|number| format!("{number}.md")).collect();
    let root = folder(&names.iter().map(String::as_str).zip(forms).collect::<Vec<_>>());
    for word in words {
        for form in word.split(' ') {
            assert_eq!(find(&root, form).matched, word.split(' ').count(), "{form}");
        }
    }
}

#[test]
fn rare_words_and_short_pages_rank_higher() {
    let long = format!("disk {}", "filler ".repeat(50));
    let root = folder(&[("1.md", &*long), ("2.md", "disk filler"), ("3.md", "inode filler")]);
    assert_eq!(paths(&find(root, "disk inode")), ["3.md", "2.md", "1.md"]);
}

#[test]
fn how_a_file_was_saved_does_not_matter() {
    let text = "---\ntitle: \"Café: outage\"\n---\n## Steps\n\nRestart the grinder.\nThen wait.\n";
    let clean = find(folder(&[("a.md", text)]), "grinder");
    let hit = &clean.results[0];
    assert_eq!((&*hit.title, hit.section.as_deref()), ("Café: outage", Some("Steps")));
    assert_eq!(hit.passage, "Restart the grinder.\nThen wait.");

    let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let utf16 = |order: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(order).collect();
    let encodings: [Vec<u8>; 3] =
        [windows.clone().into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)];
    for bytes in encodings {
        assert_eq!(find(folder(&[("a.md", bytes)]), "grinder"), clean);
    }
}

#[test]
fn searches_other_languages() {
    let root = folder(&[
        ("fr.md", "L’échec du de\u{301}ploiement"),
        ("de.md", "Die Größe prüfen"),
        ("ru.md", "Задержка платежей"),
        ("zh.md", "如果Redis数据库连接失败，请重启。"),
        ("ja.md", "ディスクの数が足りない"),
        ("ko.md", "결제가 실패했습니다"),
    ]);
    for (query, path) in [
        ("ECHEC", "fr.md"),
        ("déploiement", "fr.md"),
        ("grosse", "de.md"),
        ("ПЛАТЕЖИ", "ru.md"),
        ("数据库", "zh.md"),
        ("redis", "zh.md"),
        ("ﾃﾞｨｽｸ", "ja.md"),
        ("결제", "ko.md"),
    ] {
        assert_eq!(paths(&find(&root, query)), [path], "{query}");
    }
}

#[test]
fn quotes_the_matching_part_of_a_long_page() {
    let padding = "Nothing to see. ".repeat(300);
    let text = format!(
        "```sh\n# a comment\n```\nReal title\n===\n{padding}\n## Fix\n{padding}Vacuum it. {padding}"
    );
    let root = folder(&[("a.md", text), ("b/no-title.MD", "無".repeat(5000))]);
    let hit = &find(&root, "vacuum").results[0];
    assert_eq!((&*hit.title, hit.section.as_deref()), ("Real title", Some("Fix")));
    assert!(hit.passage.contains("Vacuum it.") && hit.passage.len() <= 700, "{hit:?}");
    let hit = &find(&root, "無").results[0];
    assert_eq!((&*hit.title, hit.passage.chars().count()), ("no-title", 700));
}

#[test]
fn reports_what_it_cannot_read_and_searches_the_rest() {
    let huge = " ".repeat(9 << 20);
    let root = folder(&[("sub/a.md", "disk"), ("notes.txt", "disk"), ("huge.md", &huge)]);
    for (link, target) in
        [("sub/up", ".."), ("self.md", "self.md"), ("gone.md", "x"), ("alias", "sub")]
    {
        symlink(target, root.path().join(link)).unwrap();
    }
    let found = find(&root, "disk");
    assert_eq!(paths(&found), ["sub/a.md"]);
    let mut skipped: Vec<_> =
        found.skipped.iter().map(|line| line.split_once(':').unwrap().0).collect();
    skipped.sort_unstable();
    assert_eq!(skipped, ["gone.md", "huge.md", "self.md", "sub/up"]);
}

#[test]
fn reads_a_kubernetes_config_map() {
    let root = folder(&[("..v1/a.md", "disk"), ("..v1/sub/b.md", "disk")]);
    for (link, target) in [("..data", "..v1"), ("a.md", "..data/a.md"), ("sub", "..data/sub")] {
        symlink(target, root.path().join(link)).unwrap();
    }
    assert_eq!(paths(&find(&root, "disk")), ["a.md", "sub/b.md"]);
}

#[test]
fn records_a_span_and_explains_failures() {
    let (host, root) = (TestHost::new(), folder(&[("a.md", "disk"), ("b.md", "")]));
    find(&root, "disk");
    assert_eq!(host.span("rank runbooks").attributes["runbooks.searched"], Value::from(2));
    assert!(search_in(root.path(), "?!", 3).unwrap_err().is_invalid_arguments());
    let unmounted = search_in(&root.path().join("absent"), "disk", 3).unwrap_err();
    assert!(unmounted.message().contains("[[mount]]"));
}
