//! The content of a message, from either of OneBot's two formats.

use serde_json::{Map, Value};

#[derive(Debug, PartialEq)]
pub enum Segment {
    Text(String),
    /// The type, such as `at` or `image`, and its data.
    Other(String, Value),
}

pub fn parse(message: &Value) -> Vec<Segment> {
    if let Some(codes) = message.as_str() {
        return parse_codes(codes);
    }
    let segment =
        |segment: &Value| match (segment["type"].as_str(), segment["data"]["text"].as_str()) {
            (Some("text"), Some(text)) => Segment::Text(text.to_owned()),
            (kind, _) => {
                Segment::Other(kind.unwrap_or_default().to_owned(), segment["data"].clone())
            }
        };
    message.as_array().into_iter().flatten().map(segment).collect()
}

/// An id or size, which may be written as a number or a string.
pub fn number(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// The string format: escaped text between codes like `[CQ:at,qq=10001]`.
fn parse_codes(mut rest: &str) -> Vec<Segment> {
    let mut segments = Vec::new();
    while let Some((text, tail)) = rest.split_once("[CQ:")
        && let Some((code, after)) = tail.split_once(']')
    {
        let mut fields = code.split(',');
        let kind = fields.next().unwrap_or_default().to_owned();
        let data: Map<_, _> = (fields.filter_map(|field| field.split_once('=')))
            .map(|(key, value)| (key.to_owned(), unescape(&value.replace("&#44;", ",")).into()))
            .collect();
        segments.extend([Segment::Text(unescape(text)), Segment::Other(kind, data.into())]);
        rest = after;
    }
    segments.push(Segment::Text(unescape(rest)));
    segments
}

/// `&amp;` goes last, or a typed `&#91;` would be decoded twice.
fn unescape(text: &str) -> String {
    text.replace("&#91;", "[").replace("&#93;", "]").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_string_format_is_decoded_once() {
        let message =
            json!("[CQ:image,url=http://a/?b=1&amp;c&#44;d]&#91;CQ:x&#93; &amp;&amp; &amp;#91;");
        assert_eq!(
            parse(&message),
            [
                Segment::Text(String::new()),
                Segment::Other("image".into(), json!({"url": "http://a/?b=1&c,d"})),
                Segment::Text("[CQ:x] && &#91;".into()),
            ]
        );
    }

    #[test]
    fn text_in_the_array_format_is_not_decoded() {
        let message = json!([{"type": "text", "data": {"text": "&amp; [CQ:at,qq=1]"}}]);
        assert_eq!(parse(&message), [Segment::Text("&amp; [CQ:at,qq=1]".into())]);
    }
}
