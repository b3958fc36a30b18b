//! A tool, as its server describes it.

mod arguments;
mod digest;
mod listing;
mod mismatch;
mod secrets;
mod shape;

use std::sync::OnceLock;

use vsl_governor::policy::Field;
use vsl_governor::{Digest, Value};
use vsl_json_schema::Validator;

pub(crate) use self::digest::digest_of;
pub(crate) use self::listing::{Listing, MAX_LISTING_BYTES, Page};
use self::shape::Shape;
use crate::wire::lookalike;

/// All that a model reads of a tool.
const DEFINING_KEYS: &[&str] = &[
    "name",
    "title",
    "description",
    "inputSchema",
    "outputSchema",
    "annotations",
];

/// A tool, as its server describes it.
#[derive(Clone, Debug)]
pub struct Tool {
    name: String,
    description: Option<String>,
    is_read_only: bool,
    is_risky: bool,
    /// Whether the schema marks anything as secret.
    pub(crate) takes_secrets: bool,
    /// Null if the server gave none.
    input_schema: Value,
    definition: Digest,
    /// Compiled at the first call, since most tools are never called.
    validator: OnceLock<Result<Validator, String>>,
}

/// Whether a tool's arguments can hold a field; see [`Tool::field`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Presence {
    /// The schema names it.
    Present,
    /// The schema names other things there, or nothing.
    Absent {
        /// The part of the field up to the first key that the schema lacks, with that key.
        missing: Field,
        /// The keys that do exist in that key's place, sorted.
        names: Vec<String>,
    },
    /// The schema leaves it open.
    Unknown,
}

impl Tool {
    /// The name that calls use.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The server's own words, which may hold any character.
    pub fn description(&self) -> Option<&str> {
        self.description.as_deref()
    }

    /// Whether the server says that the tool changes nothing (`readOnlyHint`). Nobody checked.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    /// Whether the server says that the tool may destroy something (`destructiveHint`), or deals
    /// with the outside world (`openWorldHint`), where even a read can carry data away.
    pub fn is_risky(&self) -> bool {
        self.is_risky
    }

    /// The digest that a policy can pin.
    ///
    /// It is the SHA-256 of one JSON object: the tool's `name`, `title`, `description`,
    /// `inputSchema`, `outputSchema` and `annotations`, less those that are absent or null. A key
    /// that a client could take for one of these, such as `Description`, is kept too. The object
    /// is written with no spaces, keys sorted by code point, only `"`, `\` and U+0000 to U+001F
    /// escaped, and numbers in [normal form](vsl_governor::Number::normal_form).
    pub fn definition(&self) -> Digest {
        self.definition
    }

    /// Whether the input schema has `field`, such as `args.edits.path`. Lists are transparent.
    ///
    /// An object that lists its `properties` is taken to have no others unless it says so, as
    /// with `additionalProperties`: most servers never write `false` there. A field outside
    /// `args` is [`Unknown`](Presence::Unknown).
    pub fn field(&self, field: &Field) -> Presence {
        if field.root() != "args" {
            return Presence::Unknown;
        }
        let mut shape = Shape::of(&self.input_schema);
        let mut reached = Field::variable("args");
        for key in field.keys() {
            reached = reached.join(key);
            shape = match shape.property(key) {
                Some(inner) => inner,
                None if shape.is_open() => return Presence::Unknown,
                None => {
                    return Presence::Absent {
                        missing: reached,
                        names: shape.names().map(str::to_owned).collect(),
                    };
                }
            };
        }
        Presence::Present
    }

    /// An entry of a `tools/list` result; `None` if it has no name.
    fn of(entry: &Value) -> Option<Self> {
        let Value::Object(members) = entry else {
            return None;
        };
        let defines = |key| {
            DEFINING_KEYS
                .iter()
                .any(|name| lookalike::is_like(key, name))
        };
        let defining = members
            .iter()
            .filter(|(key, value)| defines(key) && **value != Value::Null)
            .map(|(key, value)| (key.clone(), value.clone()));
        let text = |key| entry.get(key).and_then(Value::as_str).map(str::to_owned);
        let hint = |name| entry.get("annotations")?.get(name);
        let is_claimed =
            |name| !matches!(hint(name), None | Some(Value::Null | Value::Bool(false)));
        let input_schema = entry.get("inputSchema").cloned().unwrap_or_default();
        Some(Self {
            name: text("name")?,
            description: text("description"),
            is_read_only: hint("readOnlyHint") == Some(&Value::Bool(true)),
            is_risky: is_claimed("destructiveHint") || is_claimed("openWorldHint"),
            takes_secrets: secrets::is_marked_anywhere(&input_schema),
            input_schema,
            definition: digest_of(&Value::Object(defining.collect())),
            validator: OnceLock::new(),
        })
    }
}
