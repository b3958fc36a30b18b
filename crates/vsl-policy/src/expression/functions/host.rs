//! `host(url)`. The tool will read the URL with a parser of its own, so only a URL on which
//! parsers agree has an answer.

use url::{Host, Url};

use super::text::scanned;
use crate::expression::failure::{Cause, ILL_FORMED};
use crate::expression::meter::Meter;
use crate::expression::value::{Computed, Val};

const NO_HOST: Cause<'_> = Cause::Invalid("the string is not a URL of the form `scheme://host`");
const AMBIGUOUS: Cause<'_> = Cause::Invalid(
    "parsers may disagree on the URL's host: it has a backslash, a control character, \
     a second `@`, or a host that is not in plain ASCII form",
);
const MAX_ORIGIN_BYTES: usize = 2048;
const STEPS_PER_URL: usize = 16;

pub(super) fn host<'a>(arguments: &[Val<'a>], meter: &Meter<'a>) -> Computed<'a> {
    let [Val::String(url)] = arguments else {
        return Err(ILL_FORMED);
    };
    if scanned(url, meter)?
        .bytes()
        .any(|byte| byte == b'\\' || byte.is_ascii_control())
    {
        return Err(AMBIGUOUS);
    }
    let (scheme, rest) = url.split_once("://").ok_or(NO_HOST)?;
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let is_scheme = scheme
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    if !is_scheme || authority.is_empty() || scheme.len() + authority.len() > MAX_ORIGIN_BYTES {
        return Err(NO_HOST);
    }
    if !authority.bytes().all(|byte| byte.is_ascii_graphic()) || authority.matches('@').count() > 1
    {
        return Err(AMBIGUOUS);
    }
    meter.charge(STEPS_PER_URL + authority.len() / 4)?;
    let origin = Url::parse(&format!("{scheme}://{authority}")).or(Err(NO_HOST))?;
    // The host of an unknown scheme comes back unexamined, so it is parsed on its own.
    let host = Host::parse(origin.host_str().ok_or(NO_HOST)?).or(Err(NO_HOST))?;
    let spelled = host.to_string();
    let name = spelled.strip_suffix('.').unwrap_or(&spelled);

    let written = authority
        .rsplit('@')
        .next()
        .and_then(|rest| rest.split(':').next())
        .unwrap_or_default();
    let is_plain = written
        .strip_suffix('.')
        .unwrap_or(written)
        .eq_ignore_ascii_case(name)
        && name.split('.').all(|label| !label.is_empty())
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
    if is_plain || matches!(host, Host::Ipv6(_)) {
        Ok(Val::String(meter.keep_text(name)?))
    } else {
        Err(AMBIGUOUS)
    }
}
