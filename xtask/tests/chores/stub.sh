#!/bin/sh
# Stands in for the tool that it is linked as: logs the call, and fails if it is $STUB_FAILS.
call="${RUSTDOCFLAGS:+RUSTDOCFLAGS=$RUSTDOCFLAGS }${VSL_BIN:+VSL_BIN=$VSL_BIN }${0##*/} $*"
echo "$call" >>"$STUB_LOG"
case "$call" in
"$STUB_FAILS") exit 1 ;;
"id -u") echo "$STUB_UID" ;;
"python3 -m venv "*) mkdir -p "$3/bin" && ln -sf "$0" "$3/bin/python" && ln -sf "$0" "$3/bin/maturin" ;;
"maturin build "*) mkdir -p "${call##* -o }" && touch "${call##* -o }/vsl.whl" ;;
"cargo build "*)
    echo '{"reason":"compiler-artifact","package_id":"vsl-cli","manifest_path":"Cargo.toml",' \
        '"target":{"name":"vsl","kind":["bin"],"src_path":"main.rs"},' \
        '"profile":{"opt_level":"3","debug_assertions":false,"overflow_checks":true,"test":false},' \
        '"features":[],"filenames":[],"executable":"/built/vsl","fresh":true}'
    ;;
esac
