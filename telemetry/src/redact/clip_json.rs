//! Shortening JSON so that it still parses.

use serde_json::Value;

use super::clip;

/// Shorter strings are mostly ids and the names of kinds, which are of no use cut.
const LEAST_CHARS: usize = 40;

/// An array or object in at most `limit` characters: its long strings are cut, and if that is not
/// enough its last values are left out. `None` for other text.
pub fn clip_json(text: &str, limit: usize) -> Option<String> {
    let mut value =
        serde_json::from_str(text).ok().filter(|it: &Value| it.is_array() || it.is_object())?;
    let (mut chars, mut values) = (limit, limit / 2);
    loop {
        shorten(&mut value, chars, &mut { values });
        let json = value.to_string();
        if json.chars().nth(limit).is_none() || values == 0 {
            return Some(json);
        }
        if chars > LEAST_CHARS {
            chars = chars * 7 / 8;
        } else {
            values = values * 3 / 4;
        }
    }
}

fn shorten(value: &mut Value, chars: usize, values_left: &mut usize) {
    let mut keep = |inner: &mut Value| {
        let Some(left) = values_left.checked_sub(1) else { return false };
        *values_left = left;
        shorten(inner, chars, values_left);
        true
    };
    match value {
        Value::String(text) => *text = clip(text, chars).into_owned(),
        Value::Array(items) => items.retain_mut(keep),
        Value::Object(members) => members.retain(|_, member| keep(member)),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn whatever_its_shape_it_parses_and_fits() {
        let long = "é\"\n".repeat(5000);
        let deep = (0..100).fold(json!(long), |inner, _| json!({"a-long-key": inner}));
        for value in [json!(vec![&long; 50]), json!(vec![1; 9000]), json!({&long: 1}), deep] {
            let clipped = clip_json(&value.to_string(), 1000).unwrap();
            assert!(clipped.chars().count() <= 1000);
            assert_eq!(
                serde_json::from_str::<Value>(&clipped).unwrap().is_array(),
                value.is_array()
            );
        }
    }

    #[test]
    fn a_message_keeps_its_parts_and_what_follows_them() {
        let part = json!({"type": "text", "content": "word ".repeat(900)});
        let message =
            json!([{"role": "assistant", "parts": [part, part], "finish_reason": "stop"}]);
        let clipped = clip_json(&message.to_string(), 1000).unwrap();
        let clipped: Value = serde_json::from_str(&clipped).unwrap();
        assert_eq!(clipped[0]["finish_reason"], "stop");
        let second = clipped[0]["parts"][1]["content"].as_str().unwrap();
        assert!(second.len() > 300 && second.ends_with('…'));
    }
}
