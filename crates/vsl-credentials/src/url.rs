//! The user and password before a URL's host.

use crate::found::{Found, PASSWORD, TOKEN};
use crate::headers::has_long_run;
use crate::shape::{could_be_command, is_host, is_placeholder, is_plain};
use crate::text::{from, has_digit, is_identifier, is_number, leading, trailing, until};
use crate::value::pieces;

/// Masks the credentials of the URL whose `://` ends at `start`. Gives where they end.
pub(crate) fn user_info(text: &str, start: usize, out: &mut Vec<Found>) -> Option<usize> {
    // Stopping at the next `://` keeps this linear, and a cloud database's password can be long.
    let rest = from(text, start);
    let mut ends = rest.char_indices().filter(|&(at, c)| {
        c.is_whitespace() || "\"`\\".contains(c) || (c == ':' && from(rest, at).starts_with("://"))
    });
    let url = until(rest, ends.next().map_or(rest.len(), |(end, _)| end));
    let authority = leading(url, |c| !"/?#".contains(c));
    let info = until(url, authority.rfind('@').or_else(|| url.find('@'))?);
    let (user, password) = info.split_once(':').unwrap_or((info, ""));
    if user.len() > authority.len() || !user.chars().all(|c| is_plain(c) || "{}".contains(c)) {
        return None;
    }
    // A client may read what comes before `/`, `?` or `#` as the host and port, which must show.
    let first = leading(password, |c| is_plain(c) && !"/?#,".contains(c));
    let overruns = info.len() > authority.len();
    // No server is sent what follows `#`, so a mask there hides no address.
    let in_fragment = from(url, authority.len()).starts_with('#')
        && !(first.len() > 1 && is_number(first))
        && user.chars().all(|c| is_identifier(c) || c == '-');
    if first.len() < password.len()
        && !in_fragment
        && ((is_number(first)
            && from(password, first.len()).starts_with(['/', '?', '#', ';', ',']))
            || (overruns && (first.is_empty() || first.contains(['.', ']']))))
    {
        return None;
    }
    if has_long_run(user) && has_digit(user) && !user.contains('.') && password.len() < 16 {
        pieces(start, user, TOKEN, out);
    }
    let expands = ["$(", "${", "#{", "{{"]
        .iter()
        .filter_map(|open| password.find(open));
    let password = until(password, expands.min().unwrap_or(password.len()));
    let mut at = start + user.len() + 1;
    if !is_placeholder(password) {
        for part in password.split(['/', '?', '#']) {
            let host = part.rsplit_once('@').filter(|(_, host)| is_host(host));
            pieces(at, host.map_or(part, |(before, _)| before), PASSWORD, out);
            at += part.len() + 1;
            // After an operator, this may be the path of a program.
            let tail = trailing(part, is_plain);
            if until(part, part.len() - tail.len()).contains([';', '|', '&', '(', '<', '>'])
                && from(text, at - 1).starts_with(['/', '?'])
                && (tail.is_empty() || could_be_command(tail))
            {
                break;
            }
        }
    }
    Some(start + info.len())
}
