use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::JsonPath;

const MOST_RULES: usize = 200;
const LONGEST_KEY: usize = 100;

/// An admin's changes to the built-in masking. Keys match across case and separators, in bodies, headers and
/// properties; paths start at the body's root.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MaskRules {
    /// Also masked, such as `date_of_birth`.
    pub mask_keys: Vec<String>,
    /// Also masked, such as `$customer.name`.
    pub mask_paths: Vec<String>,
    /// Shown, whatever the built-in rules say.
    pub exempt_keys: Vec<String>,
    /// Shown, whatever the built-in rules and `mask_keys` say.
    pub exempt_paths: Vec<String>,
}

impl MaskRules {
    /// On failure, gives the field and what is wrong with it.
    pub fn validate(&self) -> Result<(), (&'static str, String)> {
        check("mask_keys", &self.mask_keys, check_key)?;
        check("mask_paths", &self.mask_paths, check_path)?;
        check("exempt_keys", &self.exempt_keys, check_key)?;
        check("exempt_paths", &self.exempt_paths, check_path)
    }
}

fn check(
    field: &'static str,
    rules: &[String],
    check_one: fn(&str) -> Result<(), String>,
) -> Result<(), (&'static str, String)> {
    if rules.len() > MOST_RULES {
        return Err((field, format!("at most {MOST_RULES} entries are allowed")));
    }
    rules.iter().try_for_each(|rule| check_one(rule).map_err(|why| (field, format!("\"{rule:.60}\": {why}"))))
}

fn check_key(key: &str) -> Result<(), String> {
    if key.len() > LONGEST_KEY {
        Err(format!("a key has at most {LONGEST_KEY} bytes"))
    } else if key.trim_start().starts_with('$') && key.contains(['.', '[']) {
        Err("this is a path, so list it with the paths".into())
    } else if !key.chars().any(char::is_alphanumeric) {
        Err("a key needs a letter or a digit".into())
    } else {
        Ok(())
    }
}

fn check_path(path: &str) -> Result<(), String> {
    path.parse::<JsonPath>().map(drop).map_err(|error| error.to_string())
}
