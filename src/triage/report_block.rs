//! The Reproducible Report Spec (RRS) block. The format is open, so fields that Veridor does not know are kept.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub const VERSION: &str = "0.1";

/// Something to ask the reporter for, worded so that it completes "the report lacks ...".
pub type Question = String;

type Unknown = Map<String, Value>;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Block {
    pub rrs: String,
    pub target: Target,
    pub claim: Claim,
    pub steps: Vec<Step>,
    pub inputs: Vec<Input>,
    pub expect: Expect,
    pub config: Config,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Target {
    /// Veridor never fetches this repository.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub repo: Value,
    #[serde(rename = "ref", skip_serializing_if = "Text::is_blank")]
    pub reference: Text,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    #[serde(skip_serializing_if = "Text::is_blank")]
    pub class: Text,
    #[serde(skip_serializing_if = "Text::is_blank")]
    pub component: Text,
    #[serde(skip_serializing_if = "Text::is_blank")]
    pub impact: Text,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Step {
    #[serde(skip_serializing_if = "Text::is_blank")]
    pub build: Text,
    /// A list of arguments, or one line of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub run: Vec<String>,
    #[serde(skip_serializing_if = "Text::is_blank")]
    pub stdin: Text,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Step {
    pub fn after_the_build(lines: impl Iterator<Item = String>) -> Vec<Self> {
        let runs = lines.map(|line| Self { run: vec![line], ..Self::default() });
        [Self { build: "default".into(), ..Self::default() }].into_iter().chain(runs).collect()
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Input {
    pub path: String,
    #[serde(default, skip_serializing_if = "Text::is_blank")]
    pub sha256: Text,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Expect {
    #[serde(skip_serializing_if = "Text::is_blank")]
    pub oracle: Text,
    #[serde(skip_serializing_if = "Text::is_blank")]
    pub signature: Text,
    #[serde(flatten)]
    pub unknown: Unknown,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Config {
    pub default: bool,
    #[serde(flatten)]
    pub unknown: Unknown,
}

impl Default for Config {
    fn default() -> Self {
        Self { default: true, unknown: Unknown::new() }
    }
}

/// A field that may be left out, or left blank as in a form that was filled in partly.
#[derive(Clone, Default, Serialize)]
pub struct Text(Option<String>);

impl Text {
    pub fn get(&self) -> Option<&str> {
        self.0.as_deref()
    }

    pub fn is_blank(&self) -> bool {
        self.0.is_none()
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(Some(text.trim().to_owned()).filter(|text| !text.is_empty()))
    }
}

impl<'de> Deserialize<'de> for Text {
    /// The decoder reads a single value as a list of one, and a blank as an empty list.
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match &Vec::<String>::deserialize(deserializer)?[..] {
            [] => Ok(Self(None)),
            [text] => Ok(text.as_str().into()),
            _ => Err(serde::de::Error::custom("this field takes one value, not a list")),
        }
    }
}

impl Block {
    pub fn new() -> Self {
        Self { rrs: VERSION.to_owned(), ..Self::default() }
    }

    pub fn as_markdown(&self) -> String {
        let mut fields = serde_json::json!(self);
        fields["rrs"] = serde_json::from_str(VERSION).unwrap_or_default();
        for step in fields["steps"].as_array_mut().into_iter().flatten() {
            if let Some([line]) = step["run"].as_array().map(Vec::as_slice) {
                step["run"] = line.clone();
            }
        }
        format!("```yaml\n{}```\n", crate::syntax::compact_yaml(&fields))
    }

    /// The unknown fields with which the reporter may have meant to change how the steps run.
    pub fn unapplied_fields(&self) -> Vec<String> {
        let places = self
            .steps
            .iter()
            .map(|step| ("steps", &step.unknown))
            .chain([("config", &self.config.unknown), ("expect", &self.expect.unknown)]);
        places.flat_map(|(place, fields)| fields.keys().map(move |key| format!("{place}.{key}"))).collect()
    }

    /// Whether a field such as `claim.impact` has a value. A field inside a list must have one in every item.
    pub fn has(&self, field: &str) -> bool {
        fn has(value: &Value, keys: &[&str]) -> bool {
            match (value, keys) {
                (Value::Array(items), []) => !items.is_empty(),
                (Value::Array(items), _) => items.iter().all(|item| has(item, keys)),
                (_, []) => !value.is_null() && value != "",
                (_, [key, rest @ ..]) => has(&value[key], rest),
            }
        }
        has(&serde_json::json!(self), &field.split('.').collect::<Vec<_>>())
    }
}
