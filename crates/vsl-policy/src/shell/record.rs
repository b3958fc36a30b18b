//! Records a simple command or a redirection.

use super::options::Options;
use super::programs::options_before_subcommand;
use super::reader::Reader;
use super::word::{Doubt, Word};
use super::wrappers::{self, Inner};
use super::{Command, Known, Redirect, paths, require};

const STEPS_PER_COMMAND: usize = 20;

impl Reader {
    pub(super) fn command(&mut self, assignments: &[Word], words: &[Word]) -> Known {
        self.charge(STEPS_PER_COMMAND + assignments.len() + words.len())?;
        self.charge_bytes(words.iter().map(|word| word.text.len()).sum())?;
        let nameless = Word::literal("");
        let (name, args) = words.split_first().unwrap_or((&nameless, &[]));
        let program = name.base_name().to_ascii_lowercase();
        let program = program.strip_suffix(".exe").unwrap_or(&program);
        self.note(require(
            name.doubt <= Doubt::Folder && !name.text.starts_with('-'),
        ));

        let (own, inner) = self
            .note(wrappers::unwrap_command(program, args))
            .unwrap_or_else(|| (args.iter().collect(), Vec::new()));
        let operands = self.operands(program, args);
        let mut named = paths::among(program, &operands, &own);
        let assigned = assignments
            .iter()
            .filter_map(|word| word.text.split_once('='));
        named.extend(
            assigned
                .clone()
                .flat_map(|(_, value)| paths::in_value(value)),
        );
        let command = Command {
            program: program.to_owned(),
            args: args.iter().map(|word| word.text.clone()).collect(),
            operands: operands.iter().map(|word| word.text.clone()).collect(),
            assignments: assigned
                .map(|(name, value)| (name.trim_end_matches('+').to_owned(), value.to_owned()))
                .collect(),
            paths: self.locate(named)?,
            expands: assignments.iter().chain(words).any(Word::expands),
        };
        self.script.commands.push(command);

        if matches!(program, "cd" | "pushd" | "popd") {
            match operands.first().map(|word| word.text.as_str()) {
                None if program == "cd" => self.folders.change_to("~")?,
                None | Some("-") => self.folders.end_chain(),
                Some(target) => self.folders.change_to(&paths::spell(target))?,
            }
        }
        self.enter()?;
        let outcome = inner.into_iter().try_for_each(|inner| match inner {
            Inner::Command { assignments, words } => self.command(&assignments, &words),
            Inner::Script(text) => self.in_subshell(|reader| reader.run(&text)),
            Inner::Evaluated(text) => self.run(&text),
        });
        self.leave(outcome)
    }

    pub(super) fn redirect(&mut self, operator: &'static str, target: Word) -> Known {
        let paths = self.locate(vec![&target.text])?;
        self.script.redirects.push(Redirect {
            operator,
            paths,
            expands: target.expands(),
            target: target.text,
        });
        Ok(())
    }

    /// Marks the script unknown if its subcommand is uncertain, as for an uncertain program.
    fn operands<'a>(&mut self, program: &str, args: &'a [Word]) -> Vec<&'a Word> {
        let Some(options) = options_before_subcommand(program) else {
            return Options("").operands(args);
        };
        let has_toolchain =
            program == "cargo" && args.first().is_some_and(|word| word.text.starts_with('+'));
        let args = args.get(usize::from(has_toolchain)..).unwrap_or_default();
        let (given, rest) = options.leading(args);
        let defines_alias = |value: &str| value.to_ascii_lowercase().starts_with("alias.");
        let is_clear = given
            .iter()
            .all(|option| option.is_clear && !option.value.is_some_and(defines_alias));
        self.note(require(
            rest.first()
                .is_none_or(|subcommand| is_clear && !subcommand.expands()),
        ));
        options.operands(args)
    }

    fn locate(&mut self, named: Vec<&str>) -> Known<Vec<String>> {
        let mut located = Vec::new();
        for path in named.into_iter().filter(|path| !path.is_empty()) {
            let from_each: Vec<_> = self.folders.locate(&paths::spell(path)).collect();
            self.charge_bytes(
                from_each
                    .iter()
                    .map(|path| path.len() + size_of::<String>())
                    .sum(),
            )?;
            located.extend(from_each.into_iter().filter(|path| paths::can_exist(path)));
        }
        located.sort();
        located.dedup();
        Ok(located)
    }
}
