use serde_json::json;

use super::Desk;

const COMMANDS: &str = r#"
    cargo build --release
    cargo +nightly fmt --all -- --check
    RUST_BACKTRACE=1 cargo test -p shop -- --nocapture cart::tests 2>&1 | tail -n 40
    cargo clippy --all-targets -- -D warnings && echo ok || echo "failed: $?"
    npm test
    npm run build --silent
    npx tsc --noEmit
    pnpm -r --filter web test
    yarn --version
    make -j"$(nproc)" all
    cmake -S . -B build && cmake --build build
    go test ./... -run 'TestCart/.*'
    ./gradlew test --tests '*Cart*'
    python3 -m pytest -x -q tests/test_cart.py::test_total -k "not slow"
    source .venv/bin/activate && pytest
    . "$HOME/.cargo/env"; $HOME/.cargo/bin/cargo check
    uv run pytest -q
    pip list | grep -i requests
    python3 -c "import os, sys; print(sys.version, os.environ.get('CI'))"
    node -e 'console.log(process.env.NODE_ENV)'
    timeout 60 bash scripts/test.sh > /tmp/out.log 2>&1
    time cargo bench
    nohup npm start >/dev/null 2>&1 &
    docker compose up -d && docker ps --format '{{.Names}}'
    git status --short
    git diff HEAD~1 -- src/ .github/workflows/ci.yml package.json
    git --no-pager log --oneline -n 20 --grep=push
    git add -A && git commit -m "Ignore .env, and push less often"
    git commit -am 'Explain docs/.env'
    git stash push -m wip; git checkout -b fix/cart; git stash pop
    git -C ../other show HEAD:src/main.rs
    git fetch origin && git rebase origin/main
    git log @{u}..HEAD --format='%h %s'
    git config --get remote.origin.url
    git check-ignore .env
    gh pr view 12 --json title,body
    gh api repos/a/b/pulls/1/comments
    ls -la . .env .git ~
    cat .env.example package.json .github/workflows/ci.yml
    echo ".env" >> .gitignore
    grep -rn item.key src --include='*.ts' --exclude-dir=.git --exclude=.env
    grep -E '^(a|b)$' notes.txt | sort | uniq -c | sort -rn | head
    rg -n "git push" docs
    sed -n '1,80p' src/main.rs
    sed -i -e 's/old/new/g' src/*.rs
    awk -F: '{ print $1 }' /etc/passwd
    jq -r .signing.key config.json
    find . -name '*.rs' -not -path './.git/*' -exec wc -l {} +
    find . -path ./.git -prune -o -type f -print0 | xargs -0 grep -l TODO
    git ls-files | xargs -I{} basename {}
    mkdir -p src/{cart,order}/tests && touch src/cart/mod.rs
    cp config.toml{,.bak}; mv a.txt b.txt; rm -rf target/ *.log
    chmod +x scripts/run.sh
    tar -czf /tmp/src.tgz --exclude .git src
    diff <(sort a.txt) <(sort b.txt)
    cd src && ls && cd .. && cd tests && ls; cd ..
    (cd web && npm run lint)
    for f in src/*.rs; do echo "== $f"; head -3 "$f"; done
    while IFS= read -r line; do echo "${line%%:*}"; done < list.txt
    if [[ -n "$(git status --porcelain)" ]]; then echo dirty >&2; exit 1; fi
    case "$(uname -s)" in Linux|Darwin) echo unix ;; *) echo other ;; esac
    start=$(date +%s); sleep 1; echo $(( $(date +%s) - start )) "${OUT:-$(pwd)}"
    export PATH="$HOME/bin:$PATH" && command -v cargo
    bash -c 'set -euo pipefail; cargo test | tee log.txt'
    cat /proc/cpuinfo | head -5 > /dev/stderr
    ps aux | grep -v grep | grep node | cut -d' ' -f1 | tr '\n' ' '
    curl -fsSL https://example.com/docs?page=2 | head
    printf 'naïve → %s\n' "日本語" # and a comment, with an ' in it
    vsl status
"#;

const SCRIPTS: [&str; 5] = [
    "git commit -m \"$(cat <<'EOF'\nDon't read .env (or `git push`)\n\n1) It's \"safe\" :(\n$(no) {\nEOF\n)\" && git status",
    "git commit -F - <<EOF 2>&1 | tail -1\nRelease $(date +%F)\nEOF",
    "cat > src/lib.rs <<'RUST'\nfn main() {\n    println!(\"{}\", '\\'');\n}\nRUST\ncargo check",
    "python3 - <<'PY'\nimport json\nprint(json.dumps({'a': 1}))\nPY",
    "# Build first\ncargo build \\\n  --locked \\\n  --quiet &&\n  cargo test\n",
];

#[test]
fn everyday_commands_pass() {
    let desk = Desk::new("commands");
    assert!(COMMANDS.trim().lines().count() >= 50);
    desk.expect_of_each("allow", COMMANDS);
    desk.expect("allow", SCRIPTS.map(|script| desk.bash(script)));
    let source =
        "fn f(x: u8) -> u8 {\n    // Adds one to the number that it is given.\n    x + 1\n}\n"
            .repeat(350);
    let files: Vec<String> = (0..300).map(|n| format!("src/file{n}.rs")).collect();
    let long = [
        format!("cat > big.rs <<'EOF'\n{source}EOF"),
        format!("rustfmt {}", files.join(" ")),
    ];
    desk.expect("allow", long.map(|command| desk.bash(&command)));
}

#[test]
fn everyday_tools_pass() {
    let desk = Desk::new("tools");
    let commit = "https://example.com/a/b/commit/5f2c9d0e8a7b4c3d2e1f0a9b8c7d6e5f4a3b2c1d#files";
    desk.expect(
        "allow",
        [
            desk.file("Read", "shop/.github/workflows/ci.yml"),
            desk.file("Read", "shop/package.json"),
            desk.file("Write", "shop/.env.example"),
            desk.file("Write", "shop/.github/pull_request_template.md"),
            desk.file("Edit", "shop/.claude/worktrees/fix/src/main.rs"),
            desk.file("MultiEdit", "shop/.gitignore"),
            desk.file("Edit", "state/gateway/notes.txt"),
            desk.action(
                "NotebookEdit",
                json!({ "notebook_path": "plots.ipynb", "new_source": "1" }),
            ),
            desk.action("Glob", json!({ "pattern": "**/*.rs", "path": null })),
            desk.action(
                "Grep",
                json!({ "pattern": ".env", "path": "src", "glob": "*.{ts,tsx}" }),
            ),
            desk.action("WebFetch", json!({ "url": commit, "prompt": "Summarise" })),
            desk.action(
                "Task",
                json!({ "description": "Look", "prompt": "Why does git push fail?" }),
            ),
            desk.action("read_text_file", json!({ "path": ".git/config" }))
                .on_server("files"),
            desk.action("get_time", json!({})).on_server("time"),
        ],
    );
}
