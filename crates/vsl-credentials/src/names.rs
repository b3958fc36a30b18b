//! Names that say that their value is a credential.

use crate::found::{API_KEY, AUTHORIZATION, BEARER, COOKIE, PASSWORD, SECRET, TOKEN};
use crate::text::{from, has_lower, listed, trailing, until, without_suffix};

const LONGEST: usize = 128;

/// A first word that makes the name a switch or a number.
const SWITCHES: &str = "no ask has is use show hide need needs require requires prompt allow enable disable skip max min num";
const NOT_TOKENS: &str = "page next prev previous continuation continue pagination paging cursor \
    scroll sync delta change resume cancel cancellation idempotency request progress eos bos pad \
    unk sep cls mask stop start end first last per from to input output sell buy base quote design";
const TOKENS: &str = "access auth oauth api refresh id session bearer bot app user admin private \
    secret security personal service deploy client csrf xsrf jwt github gh gitlab slack npm hf vault";
const KEYS: &str = "secret private priv access auth signing encryption decryption master license \
    licence account subscription app application client ssh shared preshared deploy service admin \
    session hmac jwt aes consumer webhook role functions openai anthropic stripe sendgrid mailgun";
const PASSES: &str = "db database user admin root smtp mail email ftp ssh proxy auth key store \
    mysql pg redis login sudo become vault require";

/// A last word that says whose credential it is.
const OWNERS: &str = "admin root master superuser ro rw readonly replica primary secondary backup \
    ci local qa stage sandbox db github gh gitlab slack npm pypi hf openai anthropic claude gemini \
    google aws azure gcp stripe twilio sendgrid discord telegram docker postgres mysql redis smtp";
/// A later word which shows that the value is about a credential, as in `TOKEN_FILE`.
const ABOUT: &str = "file path dir url uri endpoint host port name id arn ref env var field param \
    type kind format prefix suffix pattern regex count len length size limit min max budget usage \
    ttl timeout age expiry expires expiration lifetime at seconds days policy mode method provider \
    backend store manager source version algorithm alg hasher scope issuer audience user username \
    enabled disabled required prompt label hint command cmd stdin reset error address region";

/// What a name says of its value.
#[derive(Clone, Copy)]
pub(crate) struct Meaning {
    pub(crate) kind: &'static str,
    /// False for a name with other uses, such as `token` in a parser.
    pub(crate) sure: bool,
}

/// The kind of credential that a field, header, flag or variable of this name holds, if any.
///
/// ```
/// use vsl_credentials::secret_name;
///
/// assert_eq!(secret_name("X-Api-Key"), Some("api-key"));
/// assert_eq!(secret_name("page_token"), None);
/// assert_eq!(secret_name("TOKEN_AMOUNT"), None);
/// ```
pub fn secret_name(name: &str) -> Option<&'static str> {
    // `TOKEN_AMOUNT` and `TOKEN_RECIPIENT` are about a coin.
    let variable = || {
        (!has_lower(name))
            .then(|| meaning_of_part(name))?
            .filter(|it| it.kind != TOKEN)
    };
    meaning(name).or_else(variable).map(|meaning| meaning.kind)
}

pub(crate) fn meaning(name: &str) -> Option<Meaning> {
    if name.len() > LONGEST {
        return None;
    }
    meaning_of_end(name).or_else(|| {
        let (stem, owner) = last_word(Some(name).filter(|name| may_have_stem(name))?);
        meaning_of_stem(stem).filter(|_| listed(OWNERS, owner))
    })
}

/// The meaning of a name that ends in unknown words, such as `DB_PASSWORD_BILLING`.
pub(crate) fn meaning_of_part(name: &str) -> Option<Meaning> {
    let mut stem = Some(name).filter(|name| name.len() <= LONGEST && may_have_stem(name))?;
    let meaning = (0..3).find_map(|_| {
        stem = last_word(stem).0;
        meaning_of_stem(stem)
    })?;
    let mut suffix = from(name, stem.len());
    while !suffix.is_empty() {
        let (earlier, word) = last_word(suffix);
        if listed(ABOUT, word) || listed(ABOUT, without_suffix(word, "s").unwrap_or(word)) {
            return None;
        }
        suffix = earlier;
    }
    Some(meaning)
}

/// A quick filter: false if `name` cannot contain a word such as `password` or `token`.
pub(crate) fn may_have_stem(name: &str) -> bool {
    name.as_bytes().array_windows::<3>().any(|bytes| {
        matches!(
            &bytes.map(|byte| byte | 0x20),
            b"pas" | b"pwd" | b"key" | b"tok" | b"sec" | b"cre"
        )
    })
}

/// Leaves out `auth_` and `cookie_`, which start the names of many harmless settings.
fn meaning_of_stem(stem: &str) -> Option<Meaning> {
    meaning_of_end(stem).filter(|it| !matches!(it.kind, AUTHORIZATION | COOKIE | BEARER))
}

fn meaning_of_end(name: &str) -> Option<Meaning> {
    let (mut rest, mut word) = last_word(name);
    while is_qualifier(word) {
        (rest, word) = last_word(rest);
    }
    let ends = |suffix| without_suffix(word, suffix);
    // The word before, whether or not anything parts the two: `api_key`, `APIKEY`.
    let before = |suffix| match ends(suffix)? {
        "" => Some(last_word(rest).1),
        glued => Some(glued),
    };
    let is_upper_case = || !name.contains(|c: char| c.is_ascii_lowercase());
    let singular = without_suffix(word, "s").unwrap_or(word);
    let (kind, sure) = match singular.bytes().last()?.to_ascii_lowercase() {
        b'd' | b'e'
            if ["password", "passwd", "passphrase", "passcode"]
                .iter()
                .any(|suffix| without_suffix(singular, suffix).is_some()) =>
        {
            (PASSWORD, true)
        }
        b'd' | b'w' if listed("pwd pw pswd", word) => {
            (PASSWORD, !rest.is_empty() || is_upper_case())
        }
        b'e' if listed("phrase", word)
            && listed("pass seed recovery secret", last_word(rest).1) =>
        {
            (PASSWORD, true)
        }
        b'e' if listed("cookie", singular) => (COOKIE, false),
        b's' => match before("pass")? {
            "" => (PASSWORD, is_upper_case()),
            owner if listed(PASSES, owner) || (word.len() == 4 && is_upper_case()) => {
                (PASSWORD, true)
            }
            _ => return None,
        },
        b't' if ends("secret").is_some() => (SECRET, true),
        b't' if listed("secrets", word) => (SECRET, is_upper_case()),
        b'r' if word == "bearer" || name == "BEARER" => (BEARER, false),
        b't' if listed("jwt", word) => (TOKEN, false),
        b't' if listed("pat", word) && listed("github gh gitlab azure", last_word(rest).1) => {
            (TOKEN, true)
        }
        b'n' if listed("authorization authorisation", word) => (AUTHORIZATION, true),
        b'n' => match before("token")? {
            owner if listed(NOT_TOKENS, owner) => return None,
            owner => (TOKEN, listed(TOKENS, owner) || is_upper_case()),
        },
        b'y' => match before("key").or_else(|| before("keys"))? {
            owner if without_suffix(owner, "api").is_some() => (API_KEY, true),
            owner if listed(KEYS, owner) || listed("secretaccess", owner) => (SECRET, true),
            _ => return None,
        },
        b'h' if listed("auth", word) => (AUTHORIZATION, false),
        b'l' if listed("credential", singular) => (SECRET, false),
        b'k' if listed("psk", word) => (SECRET, false),
        _ => return None,
    };
    let mut first = "";
    while !rest.is_empty() {
        let (earlier, word) = last_word(rest);
        (rest, first) = (earlier, if word.is_empty() { first } else { word });
    }
    (!listed(SWITCHES, first)).then_some(Meaning { kind, sure })
}

/// A last word that leaves the meaning as it is: `API_KEY_PROD`, `password_confirmation`.
fn is_qualifier(word: &str) -> bool {
    let list = match word.len() {
        1 => "b v",
        3 => "val str raw hex pem old new dev",
        4 => "text data json base prod test live",
        5 => "value plain again",
        6 => "string header repeat",
        7 => "confirm content staging",
        9.. => "plaintext production confirmation",
        _ => return false,
    };
    listed(list, word)
}

/// Splits off the last run of letters, or the last hump of one in camel case.
fn last_word(name: &str) -> (&str, &str) {
    let name = name.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let lower = trailing(name, |c| c.is_ascii_lowercase()).len();
    let capitals = trailing(until(name, name.len() - lower), |c| c.is_ascii_uppercase()).len();
    let start = name.len()
        - lower
        - if lower == 0 {
            capitals
        } else {
            capitals.min(1)
        };
    (until(name, start), from(name, start))
}
