use belljar_sdk::client::{self, Elicited, InputKind, Question};
use belljar_sdk::testing::TestHost;
use belljar_sdk::{Error, Json, Level, Result, json};

fn said(text: &str) -> Json {
    json!({"role": "assistant", "content": {"type": "text", "text": text}, "model": "m"})
}

fn keys(host: &TestHost, asked: &Error) -> Vec<String> {
    host.questions(asked).into_iter().map(|question| question.key).collect()
}

#[test]
fn answers_outlive_their_round() {
    let interview = || -> Result<String> {
        let answers = ["a", "b", "c"].into_iter().map(|key| client::sample(key, "Well?", 9));
        answers.collect()
    };
    let host = TestHost::new();
    for (key, text) in [("a", "1"), ("b", "2"), ("c", "3")] {
        let asked = interview().unwrap_err();
        assert_eq!(keys(&host, &asked), [key]);
        host.answer(&asked, &[(key, said(text))]);
    }
    assert_eq!(interview().unwrap(), "123");
}

#[test]
fn only_unanswered_questions_are_asked_again() {
    let both = || client::ask([Question::roots("where"), Question::sample("what", "Well?", 9)]);
    let host = TestHost::new();

    let first = both().unwrap_err();
    assert_eq!(keys(&host, &first), ["where", "what"]);
    host.answer(&first, &[("what", said("this")), ("stray", json!({}))]);

    let second = both().unwrap_err();
    assert_eq!(keys(&host, &second), ["where"]);
    host.answer(&second, &[("where", json!({"roots": [{"uri": "file:///a"}]}))]);

    let answers = both().unwrap();
    assert_eq!(answers[0].roots().unwrap()[0].uri, "file:///a");
    assert_eq!(answers[1].sampled().unwrap(), "this");
}

#[test]
fn a_form_can_be_sent_declined_or_answered_wrongly() {
    let reply_with = |answer| {
        let host = TestHost::new();
        let confirm = || client::elicit("go", "Go?", json!({"type": "object"}));
        host.answer(&confirm().unwrap_err(), &[("go", answer)]);
        confirm()
    };
    let sent = json!({"action": "accept", "content": {"ok": true}});
    assert_eq!(reply_with(sent), Ok(Elicited::Accept(json!({"ok": true}))));
    assert_eq!(reply_with(json!({"action": "decline"})), Ok(Elicited::Decline));
    assert!(reply_with(json!(12345)).unwrap_err().is_invalid_arguments());
}

#[test]
fn the_stand_in_client_hears_and_declares() {
    let host = TestHost::new();
    host.allow_asking(InputKind::Roots);
    assert!(client::can_ask(InputKind::Roots) && !client::can_ask(InputKind::Sampling));

    client::progress(1.0, Some(2.0), None);
    client::log(Level::Info, "half");
    client::resource_updated("notes://1");
    assert_eq!(host.progress()[0].total, Some(2.0));
    assert_eq!(host.notifications(), [(Level::Info, "half".to_owned())]);
    assert_eq!(host.updated_resources(), ["notes://1"]);
}
