//! The live page: static files, which get everything that they show from the API.

use axum::Router;
use axum::http::header;
use axum::routing::get;

/// Trusted Types with no policy makes the browser itself refuse to parse any string as markup.
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types 'none'";

/// Each file's path, media type and text.
macro_rules! files {
    ($($script:literal)*) => {
        &[
            ("/", "text/html; charset=utf-8", include_str!("index.html")),
            ("/page/icon.svg", "image/svg+xml", include_str!("icon.svg")),
            ("/page/style.css", "text/css; charset=utf-8", include_str!("style.css")),
            $((concat!("/page/", $script), "text/javascript; charset=utf-8", include_str!($script)),)*
        ]
    };
}

const FILES: &[(&str, &str, &str)] = files! {
    "access.js" "api.js" "approvals.js" "bytes.js" "card.js" "desk.js" "halting.js"
    "link.js" "lists.js" "main.js" "passkey.js" "remembered.js" "ssh.js" "statement.js" "text.js"
};

pub(crate) fn router() -> Router {
    FILES
        .iter()
        .fold(Router::new(), |router, &(path, media_type, text)| {
            let headers = [
                (header::CONTENT_TYPE, media_type),
                (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
            ];
            router.route(path, get((headers, text)))
        })
}
