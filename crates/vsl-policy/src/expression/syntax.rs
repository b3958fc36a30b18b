//! From source text to the `cel` crate's tree.

use std::fmt::Write as _;
use std::ops::Range;

use cel::common::ast::{Expr, IdedExpr};
use cel::parser::pratt_parser::{Lexer, Token, TokenKind};
use cel::parser::{ParseErrors, PrattParser};
use rust_decimal::Decimal;

use super::CompileError;
use super::number::parse_decimal;
use crate::lints::stray;

const MAX_BYTES: usize = 16 * 1024;
/// How many operators, calls and brackets may lie inside one another.
pub(super) const MAX_DEPTH: u16 = 64;

pub(super) struct Syntax<'a> {
    /// Each number in it is an unsigned literal that indexes `numbers`, because the parser would
    /// read a fraction through a binary float.
    pub(super) tree: IdedExpr,
    pub(super) numbers: Vec<Decimal>,
    words: Vec<(&'a str, Token)>,
}

pub(super) fn parse(source: &str) -> Result<Syntax<'_>, CompileError> {
    if source.len() > MAX_BYTES {
        return Err(format!("the expression is longer than the limit of {MAX_BYTES} bytes").into());
    }
    let words = words(source)?;
    if words.is_empty() {
        return Err("the expression is empty".to_owned().into());
    }
    let (mut indexed, mut numbers) = (String::new(), Vec::new());
    for (word, token) in &words {
        // Writing to a string cannot fail.
        let _ = match token.kind {
            TokenKind::TokInt | TokenKind::TokUint | TokenKind::TokFloat => {
                numbers.push(number(word).ok_or_else(|| {
                    CompileError::at(
                        Some(token.start..token.end),
                        "28 digits cannot hold this number exactly".to_owned(),
                    )
                })?);
                write!(indexed, "{}u ", numbers.len() - 1)
            }
            _ => write!(indexed, "{word} "),
        };
    }
    let parser = PrattParser::new()
        .max_recursion_depth(MAX_DEPTH)
        .enable_ident_escape_syntax(true)
        .enable_variadic_operator_asts(true);
    match parser.clone().parse(&indexed) {
        Ok(tree) => Ok(Syntax {
            tree,
            numbers,
            words,
        }),
        // The fault is found again in the author's own text, so that its place is right.
        Err(errors) => {
            let errors = parser.parse(source).err().unwrap_or(errors);
            Err(compile_error(source, &errors))
        }
    }
}

pub(super) fn is_identifier(name: &str) -> bool {
    parse(name).is_ok_and(|syntax| matches!(&syntax.tree.expr, Expr::Ident(word) if word == name))
}

pub(super) fn too_deep() -> String {
    format!("the expression is nested deeper than the limit of {MAX_DEPTH} levels")
}

impl Syntax<'_> {
    /// The source without comments, and with a space only where two words would run together.
    /// It is hashed, so its spelling is part of the format.
    pub(super) fn text(&self) -> String {
        let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let mut text = String::new();
        for (word, _) in &self.words {
            if text.ends_with(is_word) && word.starts_with(is_word) {
                text.push(' ');
            }
            text.push_str(word);
        }
        text
    }

    /// Where `name` is first written.
    pub(super) fn find(&self, name: &str) -> Option<Range<usize>> {
        let (_, token) = self.words.iter().find(|(word, _)| *word == name)?;
        Some(token.start..token.end)
    }
}

fn words(source: &str) -> Result<Vec<(&str, Token)>, CompileError> {
    let (mut lexer, mut words) = (Lexer::new(source), Vec::new());
    loop {
        let token = lexer.lex();
        let span = token.start..source.ceil_char_boundary(token.end);
        let word = source.get(span.clone()).unwrap_or_default();
        let message = match token.kind {
            TokenKind::TokEnd => return Ok(words),
            TokenKind::TokWhitespace | TokenKind::TokComment => continue,
            TokenKind::TokError => &match stray(word) {
                Some(stray) => stray,
                None => lexer
                    .get_error()
                    .map(|it| it.message.clone())
                    .unwrap_or_default(),
            },
            TokenKind::TokEqual => "write `==` to compare",
            _ => {
                words.push((word, token));
                continue;
            }
        };
        return Err(CompileError::at(
            Some(span),
            format!("invalid expression: {message}"),
        ));
    }
}

fn number(literal: &str) -> Option<Decimal> {
    let digits = literal.trim_end_matches(['u', 'U']);
    match digits
        .strip_prefix("0x")
        .or_else(|| digits.strip_prefix("0X"))
    {
        Some(hex) => u64::from_str_radix(hex, 16).ok().map(Decimal::from),
        None => parse_decimal(digits),
    }
}

/// Advice, if the error between these two texts comes from another language's syntax.
fn foreign_syntax_hint((before, after): (&str, &str)) -> Option<&'static str> {
    let is_gap = |c: char| !c.is_alphanumeric() && c != '_';
    let next = after.split(is_gap).next()?.to_lowercase();
    let last = before.trim_end().rsplit(is_gap).next()?.to_lowercase();
    let is_in_number = before.ends_with(|c: char| c.is_ascii_digit()) && after.starts_with(',');
    Some(match (&*last, &*next) {
        (_, "and") => "write `&&` for `and`",
        (_, "or") => "write `||` for `or`",
        ("not", _) | (_, "not") => "write `!` for `not`, as in `!(a in b)`",
        _ if is_in_number => "a number has no commas; write it as 2000 or 2.5",
        _ if before.ends_with('<') && after.starts_with('>') => "write `!=` for `<>`",
        _ => return None,
    })
}

fn compile_error(source: &str, errors: &ParseErrors) -> CompileError {
    if errors
        .errors
        .iter()
        .any(|error| error.msg.contains("recursion limit"))
    {
        return too_deep().into();
    }
    let placed = errors.errors.iter().find_map(|error| {
        let line = usize::try_from(error.pos.0 - 1).ok()?;
        let column = usize::try_from(error.pos.1 - 1).ok()?;
        let start = source
            .split_inclusive('\n')
            .take(line)
            .map(str::len)
            .sum::<usize>()
            + column;
        let cause = match error.msg.trim_start_matches("Syntax error: ") {
            "unable to unescape string" => "unknown escape; for a pattern, write r'...'",
            cause => foreign_syntax_hint(source.split_at_checked(start).unwrap_or_default())
                .unwrap_or(cause),
        };
        Some(CompileError::at(
            Some(start..start),
            format!("invalid expression: {cause}"),
        ))
    });
    placed.unwrap_or_else(|| "invalid expression".to_owned().into())
}
