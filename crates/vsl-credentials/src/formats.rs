//! Credentials that are known by their own form.

use crate::found::Found;
use crate::headers::has_long_run;
use crate::private_key;
use crate::shape::is_random;
use crate::text::{ahead, behind, from, has_digit, has_lower, has_upper, leading, trailing, until};

use Alphabet::{Alnum, Base64, Capitals, Dashed, Dotted, Hex, Path, Tilde};

/// No format is shorter.
const SHORTEST: usize = 12;
/// How much of a credential is read to judge it. No format asks for more.
const SAMPLE: usize = 64;

#[derive(Clone, Copy, PartialEq)]
enum Alphabet {
    Hex,
    Capitals,
    Alnum,
    Dashed,
    Dotted,
    Tilde,
    Path,
    Base64,
}

impl Alphabet {
    fn has(self, c: char) -> bool {
        let also = match self {
            Hex => return c.is_ascii_hexdigit(),
            Capitals => return c.is_ascii_uppercase() || c.is_ascii_digit(),
            Alnum => "",
            Dashed => "_-",
            Dotted => "_-.",
            Tilde => "_-.~",
            Path => "_-/",
            Base64 => "+/=_-",
        };
        c.is_ascii_alphanumeric() || also.contains(c)
    }
}

#[derive(Clone, Copy)]
enum Form {
    /// The mark starts the credential, and is found in nothing else.
    Prefix,
    /// The mark starts the credential, but is also found in words or in base64.
    Common,
    /// The mark has up to this many characters of the credential before it.
    Inside(usize),
    /// The mark is an address. It is not masked; only what follows it is.
    Address,
    Jwt,
    PrivateKey,
}

/// A mark, a kind, and the alphabet and least length of what follows the mark.
struct Format(&'static str, &'static str, Form, Alphabet, usize);

/// Of two marks that start alike, the longer is first. Lengths are below those of today's keys,
/// since providers change them, and a key that is cut short still gives most of itself away.
#[rustfmt::skip]
const FORMATS: &[Format] = {
    use Form::{Address, Common, Inside, Jwt, Prefix, PrivateKey};
    &[
        Format("sk-ant-", "anthropic-key", Prefix, Dashed, 16),
        Format("sk-or-v1-", "openrouter-key", Prefix, Alnum, 20),
        Format("sk-proj-", "openai-key", Prefix, Dashed, 16),
        Format("sk-svcacct-", "openai-key", Prefix, Dashed, 16),
        Format("sk-admin-", "openai-key", Prefix, Dashed, 16),
        Format("sk-", "openai-key", Common, Dashed, 20),
        Format("gsk_", "groq-key", Prefix, Alnum, 32),
        Format("xai-", "xai-key", Prefix, Alnum, 32),
        Format("pplx-", "perplexity-key", Prefix, Alnum, 32),
        Format("nvapi-", "nvidia-key", Prefix, Dashed, 32),
        Format("hf_", "hugging-face-token", Common, Alnum, 30),
        Format("r8_", "replicate-token", Common, Alnum, 32),
        Format("lsv2_", "langsmith-key", Prefix, Dashed, 32),
        Format("pcsk_", "pinecone-key", Prefix, Dashed, 32),
        Format("tvly-", "tavily-key", Prefix, Dashed, 24),
        Format("github_pat_", "github-token", Prefix, Dashed, 20),
        Format("ghp_", "github-token", Prefix, Alnum, 20),
        Format("gho_", "github-token", Prefix, Alnum, 20),
        Format("ghu_", "github-token", Prefix, Alnum, 20),
        Format("ghs_", "github-token", Prefix, Alnum, 20),
        Format("ghr_", "github-token", Prefix, Alnum, 20),
        Format("glpat-", "gitlab-token", Prefix, Dotted, 20),
        Format("gldt-", "gitlab-token", Prefix, Dotted, 20),
        Format("glrt-", "gitlab-token", Prefix, Dotted, 20),
        Format("glptt-", "gitlab-token", Prefix, Dotted, 20),
        Format("glcbt-", "gitlab-token", Prefix, Dotted, 20),
        Format("gloas-", "gitlab-token", Prefix, Dotted, 20),
        Format("glagent-", "gitlab-token", Prefix, Dotted, 20),
        Format("ATATT3", "atlassian-token", Prefix, Base64, 40),
        Format("AKIA", "aws-key", Common, Capitals, 16),
        Format("ASIA", "aws-key", Common, Capitals, 16),
        Format("ABSKQmVkcm9ja", "aws-key", Prefix, Base64, 40),
        Format("bedrock-api-key-", "aws-key", Prefix, Base64, 40),
        Format("AIza", "google-key", Common, Dashed, 30),
        Format("GOCSPX-", "google-secret", Prefix, Dashed, 20),
        Format("ya29.", "google-token", Prefix, Dotted, 20),
        Format("1//0", "google-token", Common, Dashed, 40),
        Format("7Q~", "azure-secret", Inside(3), Tilde, 30),
        Format("8Q~", "azure-secret", Inside(3), Tilde, 30),
        Format("JQQJ99", "azure-key", Inside(52), Alnum, 20),
        Format("dop_v1_", "digitalocean-token", Prefix, Alnum, 32),
        Format("doo_v1_", "digitalocean-token", Prefix, Alnum, 32),
        Format("dor_v1_", "digitalocean-token", Prefix, Alnum, 32),
        Format("dapi", "databricks-token", Prefix, Hex, 32),
        Format("sbp_", "supabase-token", Prefix, Hex, 40),
        Format("sb_secret_", "supabase-token", Prefix, Dashed, 20),
        Format("hvs.", "vault-token", Prefix, Dashed, 24),
        Format("hvb.", "vault-token", Prefix, Dashed, 24),
        Format("hvr.", "vault-token", Prefix, Dashed, 24),
        Format(".atlasv1.", "terraform-token", Inside(14), Dashed, 40),
        Format("dp.st.", "doppler-token", Prefix, Dotted, 40),
        Format("dp.pt.", "doppler-token", Prefix, Dotted, 40),
        Format("ops_eyJ", "onepassword-token", Prefix, Base64, 40),
        Format("tskey-", "tailscale-key", Prefix, Dashed, 24),
        Format("glsa_", "grafana-token", Prefix, Dashed, 32),
        Format("sntrys_", "sentry-token", Prefix, Base64, 40),
        Format("sntryu_", "sentry-token", Prefix, Alnum, 40),
        Format("xoxb-", "slack-token", Prefix, Dashed, 16),
        Format("xoxp-", "slack-token", Prefix, Dashed, 16),
        Format("xoxa-", "slack-token", Prefix, Dashed, 16),
        Format("xoxc-", "slack-token", Prefix, Dashed, 16),
        Format("xoxe-", "slack-token", Prefix, Dashed, 16),
        Format("xoxr-", "slack-token", Prefix, Dashed, 16),
        Format("xoxs-", "slack-token", Prefix, Dashed, 16),
        Format("xapp-", "slack-token", Common, Dashed, 24),
        Format("hooks.slack.com/services/", "slack-webhook", Address, Path, 20),
        Format("hooks.slack.com/workflows/", "slack-webhook", Address, Path, 20),
        Format("hooks.slack.com/triggers/", "slack-webhook", Address, Path, 20),
        Format("discord.com/api/webhooks/", "discord-webhook", Address, Path, 40),
        Format(":AA", "telegram-token", Inside(10), Dashed, 32),
        Format("sk_live_", "stripe-key", Prefix, Alnum, 16),
        Format("sk_test_", "stripe-key", Prefix, Alnum, 16),
        Format("rk_live_", "stripe-key", Prefix, Alnum, 16),
        Format("rk_test_", "stripe-key", Prefix, Alnum, 16),
        Format("whsec_", "webhook-secret", Prefix, Base64, 24),
        Format("sq0atp-", "square-token", Prefix, Dashed, 20),
        Format("sq0csp-", "square-token", Prefix, Dashed, 20),
        Format("shpat_", "shopify-token", Prefix, Alnum, 32),
        Format("shpca_", "shopify-token", Prefix, Alnum, 32),
        Format("shppa_", "shopify-token", Prefix, Alnum, 32),
        Format("shpss_", "shopify-token", Prefix, Alnum, 32),
        Format("SG.", "sendgrid-key", Common, Dotted, 50),
        Format("SK", "twilio-key", Common, Hex, 32),
        Format("xkeysib-", "brevo-key", Prefix, Dashed, 40),
        Format("npm_", "npm-token", Prefix, Alnum, 30),
        Format("pypi-Ag", "pypi-token", Prefix, Dashed, 30),
        Format("rubygems_", "rubygems-key", Prefix, Hex, 40),
        Format("dckr_pat_", "docker-token", Prefix, Dashed, 20),
        Format("lin_api_", "linear-key", Prefix, Alnum, 32),
        Format("ntn_", "notion-token", Prefix, Alnum, 40),
        Format("figd_", "figma-token", Prefix, Dashed, 32),
        Format("PMAK-", "postman-key", Prefix, Dashed, 40),
        Format("AGE-SECRET-KEY-", "age-key", Prefix, Capitals, 40),
        Format("vsl_", "vsl-token", Prefix, Hex, 64),
        Format("eyJ", "jwt", Jwt, Dashed, 0),
        Format("PRIVATE KEY", "", PrivateKey, Base64, 0),
        Format("Private-Lines:", "", PrivateKey, Base64, 0),
    ]
};

const SLOTS: usize = 1 << 13;

const fn slot(a: u8, b: u8, c: u8) -> usize {
    (u32::from_le_bytes([a, b, c, 0]).wrapping_mul(0x9e37_79b1) >> 19) as usize
}

/// For each slot, whether some mark may start with its three bytes. This skips nearly all text.
#[expect(clippy::indexing_slicing, reason = "evaluated by the compiler")]
static MAY_START: [bool; SLOTS] = {
    let mut slots = [false; SLOTS];
    let mut index = 0;
    while index < FORMATS.len() {
        let mark = FORMATS[index].0.as_bytes();
        let mut digit = 0;
        while digit < 16 {
            let third = if mark.len() > 2 {
                mark[2]
            } else {
                b"0123456789abcdef"[digit]
            };
            slots[slot(mark[0], mark[1], third)] = true;
            digit += 1;
        }
        index += 1;
    }
    slots
};

pub(crate) fn find(text: &str, out: &mut Vec<Found>) {
    if text.len() < SHORTEST {
        return;
    }
    // How far the text has been searched: for any credential, for a JWT and for a private key.
    let (mut taken, mut no_jwt, mut no_key) = (0, 0, 0);
    for (at, &[a, b, c]) in text.as_bytes().array_windows().enumerate() {
        if MAY_START.get(slot(a, b, c)) != Some(&true) || at < taken {
            continue;
        }
        let rest = from(text, at);
        let starts = |format: &&Format| {
            format.0.as_bytes().first() == Some(&a) && rest.starts_with(format.0)
        };
        for format in FORMATS.iter().filter(starts) {
            let found = match format.2 {
                Form::Jwt if at < no_jwt => None,
                Form::Jwt => {
                    no_jwt = at + leading(rest, |c| Dashed.has(c)).len();
                    jwt(rest).map(|len| Found::new(at, len, format.1))
                }
                Form::PrivateKey => {
                    let end = at + format.0.len();
                    let end = end
                        + if from(text, end).starts_with(" BLOCK") {
                            6
                        } else {
                            0
                        };
                    let label = trailing(behind(text, at), |c| Capitals.has(c) || c == ' ');
                    if at >= no_key && (label.contains("BEGIN ") || format.0.ends_with(':')) {
                        no_key = private_key::body(text, end, out);
                    }
                    None
                }
                _ => format.read(text, at),
            };
            if let Some(found) = found {
                taken = found.span.end;
                out.push(found);
                break;
            }
        }
    }
}

impl Format {
    fn read(&self, text: &str, at: usize) -> Option<Found> {
        let &Self(mark, kind, form, alphabet, least) = self;
        let start = at + mark.len();
        let near = ahead(text, start);
        let sample = leading(until(near, near.floor_char_boundary(SAMPLE)), |c| {
            alphabet.has(c)
        });
        let sample = until(sample, sample.find("..").unwrap_or(sample.len()));
        // An identifier may start like a key, but is made of short words.
        let named =
            !(has_long_run(sample) || is_random(sample) || has_digit(sample) && has_upper(sample));
        // Capitals and digits after a provider's prefix are a key, even if it was cut short.
        let cut_short = matches!(form, Form::Prefix)
            && sample.len() >= 8
            && alphabet != Hex
            && has_upper(sample)
            && has_digit(sample)
            && !behind(text, at).ends_with(|c| Base64.has(c) && c != '=');
        if (sample.len() < least && !cut_short)
            || (named && (matches!(form, Form::Common) || !has_digit(sample)))
        {
            return None;
        }
        let before = behind(text, at);
        let first = match form {
            Form::Common if !stands_out(before, sample, alphabet, least) => return None,
            Form::Inside(most) => {
                let head = trailing(before, |c| alphabet.has(c));
                if mark == ":AA" && trailing(head, |c| c.is_ascii_digit()).len() < 8 {
                    return None;
                }
                at - head.len().min(most)
            }
            Form::Address => start,
            _ => at,
        };
        let rest = from(text, start);
        let mut ends = (rest.char_indices())
            .filter(|&(at, c)| !alphabet.has(c) || from(rest, at).starts_with(".."));
        let body = until(rest, ends.next().map_or(rest.len(), |(end, _)| end));
        let end = start + body.trim_end_matches('.').len();
        Some(Found::new(first, end - first, kind))
    }
}

/// Whether a common mark starts a credential, rather than ending a word or lying in base64.
fn stands_out(before: &str, body: &str, alphabet: Alphabet, least: usize) -> bool {
    if alphabet == Capitals && body.len() != least && !has_digit(body) {
        return false;
    }
    let glued = trailing(before, |c| c.is_ascii_alphanumeric());
    let escaped = match until(before, before.len() - glued.len()).chars().last() {
        Some('\\') => glued.len() == 1 || (glued.len() == 5 && glued.starts_with('u')),
        Some('%') => glued.len() == 2,
        _ => false,
    };
    let encoded = trailing(before, |c| Base64.has(c) && c != '=');
    let in_base64 = encoded.len() >= 24 && has_upper(encoded) && has_digit(encoded);
    let unlike_a_word = match alphabet {
        Capitals => !body.contains("AAAA"),
        Hex => body.len() == least,
        _ => has_upper(body) && has_lower(body),
    };
    escaped || glued.is_empty() || (unlike_a_word && !in_base64)
}

/// The length of the signed or encrypted token that `text` starts with.
fn jwt(text: &str) -> Option<usize> {
    let (mut end, mut parts) = (0, 0);
    let mut at = 0;
    while parts < 5 {
        let part = leading(from(text, at), |c| Dashed.has(c));
        // An encrypted token's second part may be empty. A short part is a domain or a file's type.
        if part.len() < 8 && !(parts == 1 && matches!(part, "" | "e30")) {
            break;
        }
        (end, parts) = (at + part.len(), parts + 1);
        if !from(text, end).starts_with('.') {
            break;
        }
        at = end + 1;
    }
    let claims = text.get(..end)?.split('.').nth(1)?.starts_with("eyJ");
    (parts >= 3 || claims).then_some(end)
}
