//! Finds what a command such as `sudo`, `find` or `sh -c` runs in turn.

use super::options::Options;
use super::programs::{
    OPAQUE, PYTHON_OPTIONS, SHELL_OPTIONS, SHELLS, WRAPPERS, Wrapper, is_among,
    options_before_subcommand,
};
use super::word::{Doubt, Word};
use super::{Known, Unknown, require};

const FIND_ACTIONS: [&str; 4] = ["-exec", "-execdir", "-ok", "-okdir"];

/// Something that a command runs.
pub(super) enum Inner {
    Command {
        assignments: Vec<Word>,
        words: Vec<Word>,
    },
    /// Text for a new shell.
    Script(String),
    /// Text for the current one.
    Evaluated(String),
}

/// The arguments that a command keeps for itself, and what it runs.
type Unwrapped<'a> = (Vec<&'a Word>, Vec<Inner>);

pub(super) fn unwrap_command<'a>(program: &str, args: &'a [Word]) -> Known<Unwrapped<'a>> {
    let wrapped = WRAPPERS
        .iter()
        .find_map(|wrapper| match wrapper.name.strip_prefix(program)? {
            "" => Some((wrapper, args)),
            subcommand => {
                let options = options_before_subcommand(program).unwrap_or(Options(""));
                let (first, rest) = options.leading(args).1.split_first()?;
                (subcommand.strip_prefix(' ')? == first.text).then_some((wrapper, rest))
            }
        });
    match (program, args) {
        _ if let Some((wrapper, rest)) = wrapped => wrapped_by(wrapper, args, rest),
        ("eval", _) => Ok((
            Vec::new(),
            vec![Inner::Evaluated(literal(Options("").leading(args).1)?)],
        )),
        ("trap", _) => {
            let action = Options("").leading(args).1.get(..1).unwrap_or_default();
            let action = Some(literal(action)?).filter(|action| action != "-");
            Ok((Vec::new(), action.into_iter().map(Inner::Script).collect()))
        }
        ("source" | ".", _) => script_file(Options("").leading(args).1).map(|()| plain(args)),
        ("hash", [_, _, ..]) => Err(Unknown),
        ("find", _) => Ok(find_actions(args)),
        _ if is_among(program, SHELLS) => shell(args),
        _ if is_among(program, "python") => python(args),
        _ => require(!is_among(program, OPAQUE)).map(|()| plain(args)),
    }
}

fn wrapped_by<'a>(wrapper: &Wrapper, args: &'a [Word], rest: &'a [Word]) -> Known<Unwrapped<'a>> {
    let (given, rest) = wrapper.options.leading(rest);
    let has = |name| given.iter().find(|option| option.name == name);
    let only_asks = ["--help", "--version"]
        .iter()
        .any(|name| given.first().is_some_and(|first| first.name == *name))
        || (wrapper.name == "command" && has("-v").or(has("-V")).is_some());
    if only_asks {
        return Ok(plain(args));
    }
    require(given.iter().all(|option| option.is_listed))?;
    let rest = rest.get(wrapper.operands..).unwrap_or_default();
    let is_assignment = |word: &&Word| {
        matches!(wrapper.name, "env" | "sudo" | "time")
            && word
                .text
                .split_once('=')
                .is_some_and(|(name, _)| !name.contains('$'))
    };
    let (assignments, words) = rest.split_at(rest.iter().take_while(is_assignment).count());
    let own = before(args, rest);
    // If these could expand to more or fewer words, another word would be the program.
    require(
        own.iter()
            .chain(assignments)
            .all(|word| word.doubt < Doubt::Count),
    )?;

    let mut words = words.to_vec();
    if wrapper.name == "xargs" && !words.is_empty() {
        match has("-I").and_then(|option| option.value) {
            Some(mark) => fill_in(&mut words, mark),
            None => words.push(Word::supplied()),
        }
    }
    let inner = match wrapper.name {
        _ if words.is_empty() => None,
        "watch" => Some(Inner::Script(literal(&words)?)),
        _ => Some(Inner::Command {
            assignments: assignments.to_vec(),
            words,
        }),
    };
    Ok((own.iter().collect(), inner.into_iter().collect()))
}

fn shell(args: &[Word]) -> Known<Unwrapped<'_>> {
    let (given, rest) = SHELL_OPTIONS.leading(args);
    require(
        given.iter().all(|option| option.is_listed)
            && !before(args, rest).iter().any(Word::expands),
    )?;
    let has = |name| given.iter().any(|option| option.name == name);
    match rest.split_at_checked(1) {
        Some(([first], _)) if first.text.starts_with(['+', '-']) => Err(Unknown),
        Some((text, rest)) if has("-c") => {
            Ok((rest.iter().collect(), vec![Inner::Script(literal(text)?)]))
        }
        _ if has("--version") || has("--help") => Ok(plain(args)),
        _ => script_file(rest).map(|()| plain(args)),
    }
}

/// A script in a file counts as any other program. One that is read from a stream is unknown.
fn script_file(operands: &[Word]) -> Known {
    let file = operands.first().ok_or(Unknown)?;
    let is_stream = ["stdin", "stdout", "stderr", "tty"].contains(&file.base_name())
        || file.base_name().parse::<u32>().is_ok();
    require(file.doubt <= Doubt::Folder && !is_stream)
}

/// `python -m pip` runs `pip`.
fn python(args: &[Word]) -> Known<Unwrapped<'_>> {
    let (given, _) = PYTHON_OPTIONS.leading(args);
    let first = given
        .iter()
        .find(|option| option.name == "-m" || option.name == "-c");
    let Some(module) = first.filter(|option| option.name == "-m") else {
        return Ok(plain(args));
    };
    require(!before(args, module.rest).iter().any(Word::expands))?;
    let name = Word::literal(module.value.unwrap_or_default());
    let words = [name]
        .into_iter()
        .chain(module.rest.iter().cloned())
        .collect();
    Ok((
        Vec::new(),
        vec![Inner::Command {
            assignments: Vec::new(),
            words,
        }],
    ))
}

fn find_actions(args: &[Word]) -> Unwrapped<'_> {
    let (mut own, mut inner, mut args) = (Vec::new(), Vec::new(), args.iter());
    while let Some(word) = args.next() {
        own.push(word);
        if FIND_ACTIONS.contains(&word.text.as_str()) {
            let mut words: Vec<Word> = Vec::new();
            for word in args.by_ref() {
                if word.text == ";"
                    || (word.text == "+" && words.last().is_some_and(|last| last.text == "{}"))
                {
                    break;
                }
                words.push(word.clone());
            }
            fill_in(&mut words, "{}");
            inner.push(Inner::Command {
                assignments: Vec::new(),
                words,
            });
        }
    }
    (own, inner)
}

/// Each word that holds `mark` gets its text only when the command runs.
fn fill_in(words: &mut [Word], mark: &str) {
    for word in words.iter_mut().filter(|word| word.text.contains(mark)) {
        word.doubt = word.doubt.max(Doubt::Text);
    }
}

fn literal(words: &[Word]) -> Known<String> {
    require(!words.iter().any(Word::expands))?;
    let texts: Vec<&str> = words.iter().map(|word| word.text.as_str()).collect();
    Ok(texts.join(" "))
}

fn plain(args: &[Word]) -> Unwrapped<'_> {
    (args.iter().collect(), Vec::new())
}

/// The start of `words`, of which `rest` is the end.
fn before<'a>(words: &'a [Word], rest: &[Word]) -> &'a [Word] {
    words
        .get(..words.len().saturating_sub(rest.len()))
        .unwrap_or_default()
}
