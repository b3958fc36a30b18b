//! What a value looks like: a command, a path or host, a placeholder, or none of them.

use crate::names::meaning;
use crate::text::{
    from, has_digit, has_lower, has_upper, is_identifier, is_number, leading, listed,
};

/// Programs that do harm with no option and no path. Common words are left out where they can be,
/// since a passphrase may start with one.
const COMMANDS: &str = "rm rmdir mv cp dd ln ls sh bash zsh dash ksh pwsh powershell cmd eval exec \
    sudo su doas env printenv xargs nohup curl wget nc ncat socat ssh scp rsync chmod chown chattr \
    kill killall pkill reboot shutdown poweroff halt mkfs e2fsck wipefs fdisk shred truncate unlink \
    umount touch tee echo printf sed awk tar base64 python python2 python3 perl ruby node php git \
    gh npm npx pnpm pip cargo docker kubectl helm terraform aws s3cmd gcloud az psql dropdb \
    systemctl crontab iptables useradd userdel whoami iex del remove-item invoke-expression";
const STATEMENTS: &str = "drop delete insert update alter grant truncate";
const STATEMENT_OBJECTS: &str = "table database schema user role from into all";
/// Values that say that there is no credential here, or what type it would have.
const LITERALS: &str = "true false null none nil undefined yes no on off required optional \
    include omit inherit same-origin string str bytes bool boolean int number any object text \
    usize self this await new redacted";
const SMALL_WORDS: &str = "a an the to of is are options was be and or not for in if it as at by with \
    must should will can that which when flag option argument";

/// Whether a shell takes `c` as one more character of a word.
pub(crate) fn is_plain(c: char) -> bool {
    let syntax = matches!(
        c,
        ';' | '|' | '&' | '<' | '>' | '(' | ')' | '{' | '}' | '\'' | '"' | '`' | '\\'
    );
    // Typographic quotes, marks of direction, and the punctuation of scripts without spaces.
    let punctuation =
        matches!(c, '\u{2000}'..='\u{206f}' | '\u{3000}'..='\u{303f}' | '\u{ff00}'..='\u{ff20}');
    !(syntax || punctuation || c.is_whitespace() || c.is_control())
}

fn digits(value: &str) -> usize {
    value.bytes().filter(u8::is_ascii_digit).count()
}

/// Letters, and what joins them in prose and in code.
pub(crate) fn is_wordy(value: &str) -> bool {
    (value.trim_end_matches(['!', '?']).chars()).all(|c| c.is_alphabetic() || "_-.:/".contains(c))
}

pub(crate) fn is_small_word(word: &str) -> bool {
    listed(SMALL_WORDS, word)
}

/// Whether letters, digits and cases alternate more than they do in any name.
pub(crate) fn is_random(value: &str) -> bool {
    let pairs = value.bytes().zip(value.bytes().skip(1));
    let turns = pairs.filter(|(a, b)| {
        (a.is_ascii_digit() && b.is_ascii_alphabetic())
            || (a.is_ascii_lowercase() && (b.is_ascii_uppercase() || b.is_ascii_digit()))
    });
    value.len() >= 12 && turns.count() * 6 > value.len()
}

/// Whether `value` has both cases, and marks where no code would have them.
pub(crate) fn is_jumbled(value: &str) -> bool {
    let depth = value.bytes().try_fold(0_usize, |depth, byte| match byte {
        b'(' => Some(depth + 1),
        b')' => depth.checked_sub(1),
        _ => Some(depth),
    });
    let inside = value.trim_start_matches(['$', '@']);
    value.len() >= 10
        && (inside.contains(['@', '#', '%', '^'])
            || (depth != Some(0) && inside.contains(['!', '$', '&', '*', '+'])))
        && has_upper(value)
        && has_lower(value)
        && !value.contains(['.', ':', '{', '[', '<'])
        && !is_name(value)
}

/// Whether `value` is words as a programmer joins them: `load_key`, `ed25519.load`, `KeyPair`.
pub(crate) fn is_name(value: &str) -> bool {
    let words = value
        .split(|c: char| !c.is_ascii_lowercase())
        .filter(|word| word.len() > 1 && word.contains(['a', 'e', 'i', 'o', 'u', 'y']));
    let spelt: usize = words.map(str::len).sum();
    (spelt + value.matches(['_', '.']).count()) * 3 >= (value.len() - digits(value).min(5)) * 2
        && !value.chars().all(|c| c.is_ascii_hexdigit())
}

/// Whether `value` is a path. Base64 has slashes too, but fewer lower-case letters.
pub(crate) fn is_path(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let rooted = value.starts_with(['/', '~', '.']);
    value.contains('/')
        && (value.contains("../")
            || value.contains("/..")
            || value.starts_with("./")
            || value.starts_with("~/")
            || ((rooted || !(has_digit(value) || value.contains(['+', '='])))
                && !is_random(value)
                && !starts_in_no_folder(value)
                && count(u8::is_ascii_lowercase) * 10 >= count(u8::is_ascii_alphabetic) * 7))
}

/// Whether the first folder of `value` has a generated name, so that it is no real path. Later
/// folders do not count, or an odd name there would get a real path masked.
fn starts_in_no_folder(value: &str) -> bool {
    let mut parts = value.split('/').filter(|part| part.len() > 2);
    let (first, is_alone) = (parts.next().unwrap_or(""), parts.next().is_none());
    let pairs = first.bytes().zip(first.bytes().skip(1));
    let inner_digits = pairs
        .filter(|(a, b)| a.is_ascii_digit() && b.is_ascii_alphabetic())
        .count();
    let mixed = inner_digits > 0
        || (is_alone && has_digit(first))
        || first.contains(['+', '='])
        || (first.len() >= 8 && !is_name(first));
    // A pattern or a variable could stand for any folder.
    (value.chars()).all(|c| c.is_ascii_alphanumeric() || "/+=_-!@#%^".contains(c))
        && first.len() >= 6
        && (inner_digits > 1 || (has_upper(first) && mixed))
}

pub(crate) fn is_host(value: &str) -> bool {
    let host = leading(value, |c| c.is_ascii_alphanumeric() || c == '.' || c == '-');
    let ending = host.rsplit_once('.').map_or("", |(_, ending)| ending);
    (host.len() == value.len() || from(value, host.len()).starts_with([':', '/']))
        && (listed("com net org io dev sh ai co example test internal", ending)
            || (host.split('.').count() == 4 && host.split('.').all(is_number)))
}

fn is_url(value: &str) -> bool {
    let scheme = leading(value, |c| c.is_ascii_alphanumeric() || c == '+');
    from(value, scheme.len()).starts_with("://")
}

/// Whether an approver needs to see this word, whatever it is called.
pub(crate) fn is_target(word: &str) -> bool {
    listed(COMMANDS, word) || is_option(word) || is_path(word) || is_url(word) || is_host(word)
}

/// `-f`, `-rf`, `--force` or `--upload-pack=x`.
fn is_option(word: &str) -> bool {
    match word.strip_prefix("--") {
        Some(long) => {
            let name = leading(long, |c| c.is_ascii_lowercase() || c == '-');
            name.starts_with(char::is_alphabetic)
                && (name == long || name.len() > 2 && from(long, name.len()).starts_with('='))
        }
        None => word.strip_prefix('-').is_some_and(|letters| {
            (1..=3).contains(&letters.len()) && letters.chars().all(|c| c.is_ascii_alphabetic())
        }),
    }
}

/// Small letters and nothing else, as most programs are named.
pub(crate) fn is_lone_word(word: &str) -> bool {
    word.chars().all(|c| c.is_ascii_lowercase())
}

/// Whether a word that stands where a command would could be the name of one.
pub(crate) fn could_be_command(word: &str) -> bool {
    let stem = word.trim_end_matches(|c: char| c.is_ascii_digit());
    let named = |c: char| c.is_ascii_lowercase() || "_-.,*?".contains(c);
    is_target(word)
        || word.starts_with(['/', '.', '~'])
        || (word.starts_with('-') && word.len() < 5)
        || (!stem.is_empty() && word.len() - stem.len() <= 2 && stem.chars().all(named))
        || (word.split_once('=')).is_some_and(|(name, value)| {
            name.len() > 2
                && !value.is_empty()
                && name.chars().all(is_identifier)
                && (is_name(name) || !has_lower(name))
        })
        || is_variable(word)
}

fn is_variable(word: &str) -> bool {
    !has_digit(word) && !has_lower(word) && word.chars().all(is_identifier) && {
        word.contains('_') || meaning(word).is_some()
    }
}

/// Whether several words are a command line rather than a passphrase.
pub(crate) fn reads_as_command(words: &str) -> bool {
    let mut each = words.split_whitespace();
    let (first, second) = (each.next().unwrap_or(""), each.next().unwrap_or(""));
    is_target(first)
        || (listed(STATEMENTS, first) && listed(STATEMENT_OBJECTS, second))
        || words.split_whitespace().skip(1).any(|word| {
            (word.len() > 1 && word.starts_with(['-', '.', '$']))
                || word.starts_with(['~', '*'])
                || is_path(word)
                || is_url(word)
                || is_host(word)
        })
}

/// The length of the `$NAME` that `text` starts with.
pub(crate) fn reference(text: &str) -> Option<usize> {
    let name = leading(text.strip_prefix('$')?, is_identifier);
    let capitals = name.chars().all(|c| c.is_ascii_uppercase() || c == '_');
    (name.starts_with("IFS") || (name.len() > 1 && capitals)).then_some(1 + name.len())
}

/// Whether `value` is a placeholder: `$TOKEN`, `<your key>`, `%s`, `****`, `null`.
pub(crate) fn is_placeholder(value: &str) -> bool {
    let between = |open, close| {
        let inner = value.strip_prefix(open).and_then(|v| v.strip_suffix(close));
        inner.is_some_and(|inner: &str| inner.chars().all(|c| is_identifier(c) || "- ".contains(c)))
    };
    let variable = value.strip_prefix('$').is_some_and(|name| {
        let name = name.strip_prefix("env:").unwrap_or(name);
        name.chars().all(|c| is_identifier(c) || c == '.')
            && (is_name(name) || !is_random(name))
            && (!has_digit(name) || !has_lower(name) || name.contains('_'))
    });
    variable
        || value
            .chars()
            .all(|c| "*.•-_?#=".contains(c) || ("xX".contains(c) && (2..8).contains(&value.len())))
        || (value.len() < 4 && !value.contains(char::is_alphanumeric))
        || listed(LITERALS, value)
        || listed("%s %v %q %d", value)
        || (is_variable(value) && meaning(value).is_some())
        || between('<', '>')
        || between('%', '%')
        || ["your_", "your-", "YOUR_", "%("]
            .iter()
            .any(|start| value.starts_with(start))
}

/// Whether an unquoted value is an expression or a type: `self.token`, `keys[0]`, `Secret<T>`.
pub(crate) fn is_code(value: &str, rest: &str) -> bool {
    let head = leading(value, |c| is_identifier(c) || c == '.');
    let after = if head.len() < value.len() {
        from(value, head.len())
    } else {
        rest
    };
    let opens = ["(", "[", "<", "::", "->", "!(", "![", "?.", "{"];
    value.starts_with(['[', '*', '!']) && !has_digit(value.trim_start_matches("[u8"))
        || head.starts_with("self.")
        || head.starts_with("this.")
        || (opens.iter().any(|open| after.starts_with(open))
            && (is_name(head) || digits(head) <= 2 && !is_random(head)))
        || (value.ends_with('-') && rest.starts_with('>'))
}

/// Whether `value` is names joined by dots: `settings.API_KEY`.
pub(crate) fn is_member(value: &str) -> bool {
    let is_part = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
            && part.chars().all(is_identifier)
            && (is_name(part) || digits(part) <= 2 && !is_random(part))
    };
    value.contains('.') && value.trim_end_matches(['?', '!']).split('.').all(is_part)
}
