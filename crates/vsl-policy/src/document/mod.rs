//! From the text of a policy file to a policy.

pub(crate) mod cases;
mod expressions;
mod kinds;
mod ledger;
mod meaning;
mod mentions;
mod prices;
mod rules;
mod settings;
mod table;
pub(crate) mod tools;

use toml::Spanned;
use toml::de::DeTable;
use vsl_governor::policy::{Policy, PolicyError, Source, Tools};

use self::cases::Case;
use self::expressions::Expressions;
pub(crate) use self::ledger::find as ledger;
pub(crate) use self::mentions::{Mentions, Placed, RuleMentions};
pub use self::prices::{Prices, Rates};
use self::rules::RuleReader;
use self::settings::Settings;
use self::table::Table;
use crate::error::Fault;
use crate::lints::{false_line_break, stray};

pub(crate) const LANGUAGE: &str = "vsl-policy/1";

const OTHER_TABLES: [&str; 9] = [
    "specification",
    "authority",
    "run",
    "capacity",
    "cluster",
    "define",
    "terminal_state",
    "price",
    "test",
];

/// All that a file says.
#[derive(Debug)]
pub(crate) struct Document {
    pub(crate) policy: Policy,
    /// The only tools that can run, unless a person may approve any other.
    pub(crate) runnable: Option<Tools>,
    pub(crate) mentions: Mentions,
    pub(crate) cases: Vec<Case>,
}

/// Compiles `text`, which goes on record as `written`. `folder` is asked only if it is needed.
/// Without `lints`, nothing is refused that has a meaning.
pub(crate) fn compile(
    text: &str,
    written: &str,
    lints: bool,
    folder: impl FnOnce() -> Result<String, String>,
) -> Result<Document, Fault> {
    if let Some(at) = false_line_break(text).filter(|_| lints) {
        let slip = "this character looks like a line break, and is none; type the break again";
        return Err(Fault::new(at..at, slip));
    }
    let tree = parse(text)?;
    let known: Vec<&str> = OTHER_TABLES
        .into_iter()
        .chain(kinds::ALL.iter().map(|kind| kind.table))
        .collect();
    let root = Table::root(tree.get_ref()).linting(lints).only(&known)?;

    let Settings {
        mut builder,
        runnable,
        names,
    } = Settings::read(&root)?;
    let mut reader = RuleReader::new(Expressions::new(text, &root)?, names);
    for rule in reader.read_all(&root)? {
        builder = builder.rule(rule);
    }
    if lints {
        reader.expressions.check_unused()?;
    }
    for (name, text) in Prices::read(&root)?.described() {
        builder = builder.other_setting(name, text);
    }
    let cases = cases::read(&root, &reader.tables)?;

    let folder = reader.expressions.settle_folder(folder)?;
    let meaning = meaning::of(
        text,
        tree.get_ref(),
        &reader.expressions.texts,
        folder.as_deref(),
    );
    let source = folder
        .into_iter()
        .fold(Source::new(LANGUAGE, written), Source::in_folder);
    let place = |error: PolicyError| {
        error
            .rule()
            .and_then(|rule| reader.tables.get(rule))
            .unwrap_or(&root)
            .blame(error.message())
    };
    let policy = builder.build_from(source, &meaning).map_err(place)?;
    Ok(Document {
        policy,
        runnable,
        mentions: Mentions::read(text, &root, reader.mentions)?,
        cases,
    })
}

/// The `[[price]]` entries of `text`.
pub(crate) fn prices(text: &str) -> Result<Prices, Fault> {
    Prices::read(&Table::root(parse(text)?.get_ref()))
}

fn parse(text: &str) -> Result<Spanned<DeTable<'_>>, Fault> {
    DeTable::parse(text).map_err(|error| Fault::new(error.span(), invalid_toml(text, &error)))
}

fn invalid_toml(text: &str, error: &toml::de::Error) -> String {
    let at = error.span().unwrap_or_default().start;
    let (before, after) = text.split_at_checked(at).unwrap_or_default();
    let line = before.rsplit('\n').next().unwrap_or_default();
    let is_in_number = line.ends_with(|c: char| c.is_ascii_digit()) && after.starts_with(',');
    let advice = match stray(after) {
        Some(stray) => format!("; {stray}"),
        None if line.contains('\\') && line.contains('"') => {
            "; put a path or a pattern with backslashes in single quotes".to_owned()
        }
        None if is_in_number => "; a number has no commas".to_owned(),
        None => String::new(),
    };
    format!("invalid TOML: {}{advice}", error.message())
}

/// The `name` of `table`, unless an earlier table has `taken` it.
fn new_name<'a>(
    table: &Table<'a>,
    what: &str,
    taken: impl FnOnce(&str) -> bool,
) -> Result<&'a str, Fault> {
    let item = table.require("name")?;
    match item.text()? {
        name if name.trim().is_empty() => Err(item.fault("`name` is blank")),
        name if taken(name) => {
            Err(item.fault(format_args!("another {what} is already named `{name}`")))
        }
        name => Ok(name),
    }
}
