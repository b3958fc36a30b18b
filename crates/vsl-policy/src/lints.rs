//! Lints: checks for text that would load, but mean something other than its author sees. Such text
//! could leave a rule without force, so it is refused. The errors say what to write.
//!
//! A policy on record is never linted, so a check added here cannot stop a ledger from opening.

use std::ops::Range;
use std::sync::LazyLock;

use cel::parser::pratt_parser::{Lexer, TokenKind};
use regex_syntax::hir::{Class, ClassUnicodeRange, HirKind};

const CURLY_QUOTES: [char; 5] = ['‘', '’', '“', '”', '„'];
const SEPARATORS: [char; 5] = [',', ';', '|', '，', '、'];
const SEVERAL: &str = "give each name its own quotes, as in [\"a\", \"b\"]";

static INVISIBLE: LazyLock<Vec<ClassUnicodeRange>> = LazyLock::new(|| {
    let class = regex_syntax::parse(r"[\p{Default_Ignorable_Code_Point}\p{Cc}\s--\x20]");
    match class.map(regex_syntax::hir::Hir::into_kind) {
        Ok(HirKind::Class(Class::Unicode(class))) => class.ranges().to_vec(),
        _ => Vec::new(),
    }
});

/// Names the first character of `text`, if it is one that a word processor or a web page puts in.
pub(crate) fn stray(text: &str) -> Option<String> {
    let found = text.chars().next().filter(|it| !it.is_ascii())?;
    let advice = match found {
        _ if CURLY_QUOTES.contains(&found) => "a curly quote; type a straight one",
        _ if found.is_whitespace() => "a special space; type a plain one",
        _ => "not ASCII; type it again",
    };
    Some(format!(
        "the character U+{:04X} is {advice}",
        u32::from(found)
    ))
}

/// Finds a character that an editor shows as a line break, but that does not end a comment.
pub(crate) fn false_line_break(file: &str) -> Option<usize> {
    file.find(['\u{85}', '\u{2028}', '\u{2029}'])
}

pub(crate) fn in_text(text: &str) -> Result<(), String> {
    let is_invisible = |c: &char| {
        !matches!(c, ' '..='~')
            && INVISIBLE
                .iter()
                .any(|it| (it.start()..=it.end()).contains(c))
    };
    match text.chars().find(is_invisible).map(u32::from) {
        Some(code @ ..0x20) => Err(format!(
            "this holds the control character U+{code:04X}; in TOML, put text with backslashes in single quotes"
        )),
        Some(code) => Err(format!("this holds U+{code:04X}, which cannot be seen")),
        None => Ok(()),
    }
}

/// An agent's name may come from another system, and hold a `|` or, as in `CN=a,OU=b`, a comma.
pub(crate) fn in_agent(name: &str) -> Result<(), String> {
    if name.contains('*') {
        return Err("a member is an agent's whole name, and no pattern".to_owned());
    }
    in_name(&name.replace(|c| c == '|' || (c == ',' && name.contains('=')), ""))
}

pub(crate) fn in_field(field: &str) -> Result<(), String> {
    let is_index = |key: &str| !key.is_empty() && key.bytes().all(|byte| byte.is_ascii_digit());
    if field.split('.').any(is_index) {
        return Err(
            "a field takes no index: without it, it covers every item of a list".to_owned(),
        );
    }
    if [" args.", " context.", " result."]
        .iter()
        .any(|next| field.contains(next))
    {
        return Err(SEVERAL.to_owned());
    }
    in_name(field)
}

/// A character after a backslash is taken as intended, and passes.
pub(crate) fn in_tool(pattern: &str) -> Result<(), String> {
    if pattern.is_empty() || pattern.trim() != pattern {
        return Err("no tool has a name that is blank, or has a space at an end".to_owned());
    }
    if pattern.starts_with("mcp__") {
        return Err(
            "`vsl hook` reads `mcp__db__drop` as the tool `drop`, whose `server` is `db`, so name \
             `drop`; for a tool that really has such a name, write '\\mcp__...'"
                .to_owned(),
        );
    }
    let bare = unescaped(pattern).map(|(c, is_escaped)| if is_escaped { '_' } else { c });
    let bare: String = bare.collect();
    match bare.find('{').zip(bare.rfind('}')) {
        Some(_) if bare.contains(", ") || bare.contains(" ,") => {
            Err("a pattern has no space beside a comma".to_owned())
        }
        Some((open, close)) => {
            let is_kept = |(at, c): &(usize, char)| *c != ',' || !(open..close).contains(at);
            in_name(
                &bare
                    .char_indices()
                    .filter(is_kept)
                    .map(|(_, c)| c)
                    .collect::<String>(),
            )
        }
        None => in_name(&bare),
    }
}

/// The only item of a `[define]` list.
pub(crate) fn in_lone_item(item: &str) -> Result<(), String> {
    if item.contains(", ") {
        return Err(format!("{SEVERAL}; or write the list as an expression"));
    }
    Ok(())
}

/// The first problem in an expression, and its bytes. Syntax errors are left to the parser.
pub(crate) fn in_expression(source: &str) -> Option<(Range<usize>, String)> {
    let mut lexer = Lexer::new(source);
    loop {
        let token = lexer.lex();
        let span = token.start..source.ceil_char_boundary(token.end);
        let word = source.get(span.clone()).unwrap_or_default();
        let problem = match token.kind {
            TokenKind::TokEnd | TokenKind::TokError => return None,
            TokenKind::TokString => in_literal(word),
            TokenKind::TokComment if follows_code(source, token.start) => in_trailing_comment(word),
            _ => Ok(()),
        };
        if let Err(problem) = problem {
            return Some((span, problem));
        }
    }
}

fn follows_code(source: &str, at: usize) -> bool {
    let line = source
        .get(..at)
        .and_then(|before| before.rsplit('\n').next());
    line.is_some_and(|line| !line.trim().is_empty())
}

/// A string of an expression, with its quotes.
fn in_literal(literal: &str) -> Result<(), String> {
    in_text(&literal.replace('\n', ""))?;
    if literal.starts_with(['r', 'R']) {
        return Ok(());
    }
    // `\b` or `\a` far more often means a word boundary or a Windows folder than a control
    // character.
    let is_path = literal.trim_start_matches(['\'', '"']).get(1..3) == Some(":\\");
    let is_odd = |c| matches!(c, 'a' | 'b' | 'f' | 'v') || (is_path && c != '\\');
    match unescaped(literal).find(|(c, is_escaped)| *is_escaped && is_odd(*c)) {
        Some((c, _)) => Err(format!(
            "`\\{c}` is an escape here; for a pattern or a path, write r'...'"
        )),
        None => Ok(()),
    }
}

/// A comment that follows code on its line, with its `//`.
fn in_trailing_comment(comment: &str) -> Result<(), String> {
    let text = comment.trim_start_matches('/').trim_start();
    if text.starts_with(|c: char| c.is_ascii_digit() || c == '(')
        || ["args.", "context.", "result."]
            .iter()
            .any(|it| text.starts_with(it))
    {
        return Err(
            "`//` starts a comment; divide with `/`, or start the comment with a word".to_owned(),
        );
    }
    Ok(())
}

fn in_name(name: &str) -> Result<(), String> {
    in_text(name)?;
    if name.contains(SEPARATORS) {
        return Err(SEVERAL.to_owned());
    }
    let quote = name.matches(CURLY_QUOTES).next();
    quote.and_then(stray).map_or(Ok(()), Err)
}

/// Each character, and whether a backslash stood before it.
fn unescaped(text: &str) -> impl Iterator<Item = (char, bool)> {
    let mut characters = text.chars();
    std::iter::from_fn(move || match characters.next()? {
        '\\' => Some((characters.next()?, true)),
        plain => Some((plain, false)),
    })
}
