//! Visits every command and redirection in the parser's tree.

use rable::{ListOperator, Node, NodeKind};

use super::outline::{Parsed, Part, Role};
use super::reader::Reader;
use super::word::{Doubt, Origin, Word};
use super::{Known, Unknown, require};

pub(super) struct Walk<'a> {
    reader: &'a mut Reader,
    /// Each is taken when it is visited.
    parts: Vec<Option<Part>>,
}

impl<'a> Walk<'a> {
    pub(super) fn over(reader: &'a mut Reader, script: Parsed) -> Known {
        let mut walk = Self {
            reader,
            parts: script.parts.into_iter().map(Some).collect(),
        };
        walk.inside(&script.statements)?;
        // A word that the parser dropped might have been a command.
        require(walk.parts.iter().all(Option::is_none))
    }

    /// Visits nodes that lie one level down, and may each run whatever became of the last.
    fn inside<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Known {
        self.reader.enter()?;
        for node in nodes {
            self.visit(node);
            self.reader.folders.end_chain();
        }
        self.reader.leave(Ok(()))
    }

    fn visit(&mut self, node: &Node) {
        for redirect in redirects(node) {
            let outcome = self.redirect(redirect);
            self.reader.note(outcome);
        }
        let outcome = self.command(node);
        self.reader.note(outcome);
    }

    fn command(&mut self, node: &Node) -> Known {
        match &node.kind {
            NodeKind::Command {
                assignments, words, ..
            } if assignments.is_empty() => self.simple(words),
            NodeKind::List { items } => {
                let mut is_optional = false;
                for item in items {
                    self.visit(&item.command);
                    if is_optional || item.operator.is_some_and(|next| next != ListOperator::And) {
                        self.reader.folders.end_chain();
                    }
                    is_optional = item.operator == Some(ListOperator::Or);
                }
                Ok(())
            }
            NodeKind::Pipeline { commands, .. } => self.inside(commands),
            NodeKind::If {
                condition,
                then_body,
                else_body,
                ..
            } => {
                self.inside([&**condition, then_body])?;
                // An `elif` does not count toward the limit on nesting.
                match else_body.as_deref() {
                    Some(
                        next @ Node {
                            kind: NodeKind::If { .. },
                            ..
                        },
                    ) => {
                        self.visit(next);
                        Ok(())
                    }
                    last => self.inside(last),
                }
            }
            NodeKind::While {
                condition, body, ..
            }
            | NodeKind::Until {
                condition, body, ..
            } => self.inside([&**condition, body]),
            NodeKind::For {
                var, words, body, ..
            }
            | NodeKind::Select {
                var, words, body, ..
            } => {
                let name = Word::of(&self.part(var)?.letters).text;
                for word in self.words(words.iter().flatten())? {
                    let text = format!("{name}={}", word.text);
                    self.reader.command(&[Word { text, ..word }], &[])?;
                }
                self.inside([&**body])
            }
            NodeKind::Case { word, patterns, .. } => {
                self.words(
                    [&**word]
                        .into_iter()
                        .chain(patterns.iter().flat_map(|case| &case.patterns)),
                )?;
                self.inside(patterns.iter().filter_map(|case| case.body.as_ref()))
            }
            NodeKind::Function { name, body } => {
                self.part(name)?;
                self.inside([&**body])
            }
            NodeKind::Subshell { body, .. } => {
                let outside = self.reader.folders.clone();
                let outcome = self.inside([&**body]);
                self.reader.folders = outside;
                outcome
            }
            NodeKind::BraceGroup { body, .. }
            | NodeKind::Negation { pipeline: body }
            | NodeKind::Time { pipeline: body, .. } => self.inside([&**body]),
            NodeKind::Empty => Ok(()),
            _ => Err(Unknown),
        }
    }

    fn simple(&mut self, nodes: &[Node]) -> Known {
        let (mut assignments, mut words, mut has_name) = (Vec::new(), Vec::new(), false);
        for node in nodes {
            let shown = shown(node)?;
            require(has_name || shown.starts_with('_') || shown == "time")?;
            let part = self.part(shown)?;
            match part.role {
                Role::Test if nodes.len() == 1 => return Ok(()),
                Role::Assignment if !has_name => {
                    let word = Word::of(&part.letters);
                    assignments.push(Word {
                        doubt: word.doubt.min(Doubt::Text),
                        ..word
                    });
                }
                _ => {
                    has_name = true;
                    words.extend(self.expand(part)?);
                }
            }
        }
        self.reader.command(&assignments, &words)
    }

    fn redirect(&mut self, redirect: &Node) -> Known {
        let NodeKind::Redirect { op, target, .. } = &redirect.kind else {
            return Err(Unknown);
        };
        let targets = self.words([&**target])?;
        let operator = match op.as_str() {
            ">" | ">|" | "&>" | ">&" => ">",
            ">>" | "&>>" => ">>",
            "<" | "<&" => "<",
            "<>" => "<>",
            other => return require(other == "<<<"),
        };
        let duplicates = op.ends_with('&');
        targets
            .into_iter()
            .try_for_each(|target| match target.text.as_str() {
                text if duplicates && (text == "-" || text.parse::<u32>().is_ok()) => Ok(()),
                // The shell reads `>&-x` as two words.
                text if duplicates && text.starts_with('-') => Err(Unknown),
                _ => self.reader.redirect(operator, target),
            })
    }

    fn words<'n>(&mut self, nodes: impl IntoIterator<Item = &'n Node>) -> Known<Vec<Word>> {
        let mut words = Vec::new();
        for node in nodes {
            let part = self.part(shown(node)?)?;
            words.extend(self.expand(part)?);
        }
        Ok(words)
    }

    fn expand(&mut self, part: Part) -> Known<Vec<Word>> {
        require(part.role != Role::Test)?;
        Word::expand_braces(part.letters, self.reader)
    }

    /// Takes what a word of the outline stands for, and visits its substitutions.
    fn part(&mut self, shown: &str) -> Known<Part> {
        let Some(number) = shown.strip_prefix('_') else {
            let letters = shown.chars().map(|c| (c, Origin::Quoted)).collect();
            return Ok(Part {
                letters,
                ..Part::default()
            });
        };
        let slot = number
            .parse()
            .ok()
            .and_then(|at: usize| self.parts.get_mut(at));
        let mut part = slot.and_then(Option::take).ok_or(Unknown)?;
        for script in part.scripts.drain(..) {
            let outcome = self.reader.in_subshell(|reader| Walk::over(reader, script));
            self.reader.note(outcome);
        }
        Ok(part)
    }
}

fn shown(word: &Node) -> Known<&str> {
    match &word.kind {
        NodeKind::Word { value, .. } => Ok(value),
        _ => Err(Unknown),
    }
}

fn redirects(command: &Node) -> &[Node] {
    match &command.kind {
        NodeKind::Command { redirects, .. }
        | NodeKind::If { redirects, .. }
        | NodeKind::While { redirects, .. }
        | NodeKind::Until { redirects, .. }
        | NodeKind::For { redirects, .. }
        | NodeKind::Select { redirects, .. }
        | NodeKind::Case { redirects, .. }
        | NodeKind::Subshell { redirects, .. }
        | NodeKind::BraceGroup { redirects, .. } => redirects,
        _ => &[],
    }
}
