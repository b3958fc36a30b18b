//! What is known of particular programs. Names stand between spaces.

use super::options::Options;

/// Shells whose grammar is the one parsed here, or close to it.
pub(super) const SHELLS: &str = "sh bash dash ash ksh mksh zsh rbash";
pub(super) const SHELL_OPTIONS: Options = Options(
    "-a -c -e -f -l -n -u -v -x -C -E -o= -O= --login --norc --noprofile --posix --help --version",
);

/// Programs that run commands in ways that are not followed here.
pub(super) const OPAQUE: &str = "alias bwrap chroot cmd csh enable fakeroot fc fish flock nsenter nu \
     parallel pkexec powershell pwsh runuser screen script sg su systemd-run tcsh tmux unshare wsl";

/// Programs whose arguments may be code, in which a string may be a path.
pub(super) const INTERPRETERS: &str = "awk bun deno gawk node perl php python ruby";
pub(super) const PYTHON_OPTIONS: Options = Options("-c= -m= -W= -X=");

/// Programs whose first operand is a pattern or a script, unless an option gives that.
pub(super) const SEARCHERS: &str = "ag awk egrep fgrep gawk grep jq rg sed";

/// A program that runs the rest of its words.
pub(super) struct Wrapper {
    /// Its name, and its subcommand if it needs one.
    pub(super) name: &'static str,
    /// With any other option, what it runs is not known.
    pub(super) options: Options,
    /// How many operands of its own come before the command.
    pub(super) operands: usize,
}

pub(super) static WRAPPERS: &[Wrapper] = &[
    wrapper("builtin", ""),
    wrapper("bundle exec", ""),
    wrapper("bunx", "--bun"),
    wrapper("busybox", ""),
    wrapper("caffeinate", "-d -i -m -s -u -t="),
    wrapper("command", "-p -v -V"),
    wrapper("doas", "-n -u="),
    wrapper("env", "-i -0 -v -u= --ignore-environment --null --unset="),
    wrapper("exec", "-c -l -a="),
    wrapper("ionice", "-t -c= -n="),
    wrapper("nice", "-n= --adjustment="),
    wrapper("noglob", ""),
    wrapper("nohup", ""),
    wrapper("npm exec", "-y --yes --no"),
    wrapper("npx", "-y -p= --yes --no --no-install --package="),
    wrapper("pipenv run", ""),
    wrapper("pnpm exec", ""),
    wrapper("poetry run", "-q"),
    wrapper("setsid", "-f -w --fork --wait"),
    wrapper("stdbuf", "-i= -o= -e="),
    wrapper("strace", "-c -f -t -T -y -e= -s="),
    wrapper(
        "sudo",
        "-A -b -E -H -k -n -S -g= -p= -u= --preserve-env --non-interactive --group= --user=",
    ),
    Wrapper {
        operands: 1,
        ..wrapper("taskset", "-c")
    },
    wrapper("time", "-l -p -v -f= -o= --verbose --format= --output="),
    Wrapper {
        operands: 1,
        ..wrapper(
            "timeout",
            "-v -k= -s= --foreground --preserve-status --kill-after= --signal=",
        )
    },
    wrapper(
        "uv run",
        "-m -q -p= --all-extras --dev --frozen --locked --no-project --no-sync --offline --quiet \
         --env-file= --extra= --group= --package= --project= --python= --with=",
    ),
    wrapper("watch", "-d -t -n= --interval="),
    wrapper(
        "xargs",
        "-0 -r -t -x -a= -d= -I= -L= -n= -P= -s= --null --no-run-if-empty --verbose --arg-file= \
         --delimiter= --max-args= --max-procs=",
    ),
    wrapper("yarn exec", ""),
];

/// Programs whose first operand says what they do, and the options that may come before it.
const WITH_SUBCOMMANDS: [(&str, Options); 9] = [
    (
        "apt apt-get",
        Options("-q -y -c= -o= -t= --quiet --yes --no-install-recommends"),
    ),
    (
        "cargo",
        Options("-q -v -C= -Z= --frozen --locked --offline --quiet --verbose --color= --config="),
    ),
    (
        "docker podman",
        Options("-D -c= -H= -l= --debug --config= --context= --host="),
    ),
    ("gh", Options("-R= --repo=")),
    (
        "git",
        Options(
            "-p -P -c= -C= --bare --literal-pathspecs --no-optional-locks --no-pager --paginate \
             --git-dir= --namespace= --work-tree=",
        ),
    ),
    (
        "npm",
        Options("-g -s -C= -w= --global --silent --workspaces --loglevel= --prefix= --workspace="),
    ),
    (
        "pnpm yarn",
        Options("-r -s -w -C= -F= --recursive --silent --cwd= --dir= --filter="),
    ),
    (
        "pip uv",
        Options(
            "-q -v --isolated --no-cache-dir --offline --quiet --directory= --project= --python=",
        ),
    ),
    ("vsl", Options("--json --ledger= --policy=")),
];

pub(super) fn options_before_subcommand(program: &str) -> Option<Options> {
    let found = WITH_SUBCOMMANDS
        .iter()
        .find(|(names, _)| is_among(program, names));
    found.map(|(_, options)| *options)
}

/// A version at the end of the name, as in `python3.12`, does not count.
pub(super) fn is_among(program: &str, names: &str) -> bool {
    let program = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    names.split(' ').any(|name| name == program)
}

const fn wrapper(name: &'static str, options: &'static str) -> Wrapper {
    Wrapper {
        name,
        options: Options(options),
        operands: 0,
    }
}
