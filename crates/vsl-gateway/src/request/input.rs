//! How many tokens the model may read, from what a request holds and what it points to.

use std::num::NonZeroU32;

use vsl_policy::Prices;

use super::object::Object;
use super::{Unbounded, lists};
use crate::text::characters;

/// For what a provider adds to a prompt: roles, and instructions on tools and formats.
const PREAMBLE_TOKENS: u64 = 2048;
/// Encrypted content is at least as long as its text. Two allows for text that was compressed.
const TOKENS_PER_SEALED_BYTE: u64 = 2;
/// Lists of content within content; the APIs nest four.
const MAX_DEPTH: usize = 6;

/// What a request holds, beyond its size.
#[derive(Default)]
pub(super) struct Input {
    /// Of encrypted content and signatures.
    sealed_bytes: u64,
    /// Of images, whose size says little of their tokens.
    image_bytes: u64,
    /// Of files that stand in the request.
    file_bytes: u64,
    images: u64,
    files: u64,
    items: u64,
    histories: u64,
    /// The characters of its messages, and of its tools and their calls.
    text: u64,
    /// The provider may leave some of that out.
    is_trimmed: bool,
}

impl Input {
    pub(super) fn of(request: &Object<'_>) -> Result<Self, Unbounded> {
        let continues = ["previous_response_id", "conversation"].map(|key| request.raw(key));
        let mut input = Self {
            histories: continues.iter().flatten().count() as u64,
            is_trimmed: request.raw("context_management").is_some()
                || request
                    .text("truncation")?
                    .is_some_and(|it| it != "disabled"),
            ..Self::default()
        };
        request.each_object("tools", |tool| input.tool(&tool, 0))?;
        input.count(request, "functions");
        // A server need not show the model tools that it may not call.
        if forbids_tools(request)? {
            input.text = 0;
        }
        for key in ["messages", "input", "system", "instructions"] {
            input.content(request, key, 0)?;
        }
        Ok(input)
    }

    /// The characters that the model is sure to read.
    pub(super) fn sure_text(&self) -> u64 {
        if self.is_trimmed { 0 } else { self.text }
    }

    /// The bound for a request of `bytes`.
    pub(super) fn tokens(
        &self,
        bytes: usize,
        model: &str,
        prices: &Prices,
        window: Option<u64>,
    ) -> Result<u64, Unbounded> {
        // No token is shorter than a byte.
        let other_bytes = self.sealed_bytes + self.image_bytes + self.file_bytes;
        let text = (bytes as u64).saturating_sub(other_bytes) + PREAMBLE_TOKENS;
        let unseen = [
            ("image_tokens", self.images, prices.image_tokens(model)),
            ("file_tokens", self.files, prices.file_tokens(model)),
            ("item_tokens", self.items, prices.item_tokens(model)),
            (
                "history_tokens",
                self.histories,
                prices.history_tokens(model),
            ),
        ];
        // A file may be plain text, and far larger than its allowance.
        let mut tokens = text + self.file_bytes + self.sealed_bytes * TOKENS_PER_SEALED_BYTE;
        for (key, count, allowance) in unseen.into_iter().filter(|(_, count, _)| *count > 0) {
            let each = allowance.map(NonZeroU32::get).map(u64::from).or(window);
            let each = each.ok_or_else(|| {
                Unbounded::new(format!(
                    "the input is more than the request's own text, and nothing bounds it for \
                     `{model}`; set `context_window` or `{key}` in a `[[price]]` of the policy"
                ))
            })?;
            tokens = tokens.saturating_add(count.saturating_mul(each));
        }
        // The window may be out of date, so it cuts only what is estimated.
        Ok(tokens.min(window.unwrap_or(u32::MAX.into())).max(text))
    }

    /// Counts what is under `keys` as text, whatever its form.
    fn count(&mut self, object: &Object<'_>, keys: &str) {
        let values = keys.split(' ').filter_map(|key| object.raw(key));
        self.text += values.map(characters).sum::<u64>();
    }

    fn content(
        &mut self,
        parent: &Object<'_>,
        key: &'static str,
        depth: usize,
    ) -> Result<(), Unbounded> {
        match parent.opening(key) {
            None | Some('"') => {
                self.text += parent.raw(key).map_or(0, characters);
                Ok(())
            }
            _ if depth == MAX_DEPTH => Err(Unbounded::new(format!(
                "content is nested more than {MAX_DEPTH} deep"
            ))),
            _ => parent.each_object(key, |block| self.block(&block, depth + 1)),
        }
    }

    /// A message, an item or a part of one.
    fn block(&mut self, block: &Object<'_>, depth: usize) -> Result<(), Unbounded> {
        let kind = match block.text("type")? {
            Some(kind) => kind,
            None if block.raw("role").is_some() => "message".to_owned(),
            None => "item_reference".to_owned(),
        };
        let size = |keys: &str| keys.split(' ').map(|key| block.size(key)).sum::<u64>();
        let is_sealed = || size("encrypted_content") > r#""""#.len() as u64;
        // A server may go by a block's keys, and overlook its type.
        let has = |keys: &str| size(keys) > 0;
        let is_image = lists(IMAGES, &kind);
        let is_file =
            lists("file input_file", &kind) || (kind == "document" && !holds_text(block)?);
        self.images += u64::from(is_image || has("image_url"));
        self.files +=
            u64::from(is_file || has("file file_data file_url") || (has("file_id") && !is_image));
        self.is_trimmed |= kind == "compaction" || has("clear_at");
        // The parts of earlier reasoning are text, which is not always read again.
        if kind != "reasoning" || has("role") {
            self.content(block, "content", depth)?;
        }
        self.count(block, BESIDE_CONTENT);
        match kind.as_str() {
            "reasoning" | "compaction" if block.raw("id").is_some() && !is_sealed() => {
                self.items += 1;
            }
            "reasoning" | "compaction" | "thinking" | "redacted_thinking" => {
                self.sealed_bytes += size("encrypted_content signature data");
            }
            "item_reference" | "tool_reference" => self.items += 1,
            _ if is_image => self.image_bytes += size("source image_url output"),
            _ if is_file => self.file_bytes += size("source file file_data"),
            "document" => {
                let source = block.object("source")?;
                self.count(&source, "data");
                self.content(&source, "content", depth)?;
            }
            // Its `output` is a list of what commands printed, not of parts.
            "shell_call_output" => self.count(block, "output"),
            _ if lists(TEXT, &kind) => {
                self.content(block, "text", depth)?;
                self.content(block, "output", depth)?;
            }
            _ => {
                let why = "the request has a kind of content whose cost has no known bound; send \
                           text, images, files, and the calls and results of the caller's own tools";
                return Err(Unbounded::new(why).quoting(&kind));
            }
        }
        Ok(())
    }

    fn tool(&mut self, tool: &Object<'_>, depth: usize) -> Result<(), Unbounded> {
        let kind = tool.text("type")?.unwrap_or_else(|| "custom".to_owned());
        // Anthropic's tools end in the date of their version.
        let family = kind.trim_end_matches(|c: char| c.is_ascii_digit() || c == '_');
        let is_local = || Ok(tool.object("environment")?.text("type")?.as_deref() == Some("local"));
        let before = self.text;
        match family {
            "function" | "custom" => self.count(tool, DEFINITION),
            "namespace" if depth == 0 => tool.each_object("tools", |tool| self.tool(&tool, 1))?,
            "shell" if is_local()? => self.items += 1,
            _ if lists(PREDEFINED, family) => self.items += 1,
            _ => {
                let why = "the cost has no bound, since a tool that the provider runs has fees of \
                           its own and can run the model again; use tools that the caller runs";
                return Err(Unbounded::new(why).quoting(&kind));
            }
        }
        // The model reads such a tool only once a search has found it.
        if tool.is_set("defer_loading")? {
            self.text = before;
        }
        Ok(())
    }
}

fn forbids_tools(request: &Object<'_>) -> Result<bool, Unbounded> {
    let choice = match request.opening("tool_choice") {
        Some('{') => request.object("tool_choice")?.text("type")?,
        _ => request.text("tool_choice")?,
    };
    Ok(choice.as_deref() == Some("none"))
}

fn holds_text(document: &Object<'_>) -> Result<bool, Unbounded> {
    let source = document.object("source")?.text("type")?;
    Ok(matches!(source.as_deref(), Some("text" | "content")))
}

/// What the model reads of a block, other than its content. Earlier reasoning may be dropped.
const BESIDE_CONTENT: &str =
    "action actions arguments context function_call input operation refusal title tool_calls";
const DEFINITION: &str = "custom description function input_examples input_schema name parameters";
const IMAGES: &str = "computer_call_output image image_url input_image";
const TEXT: &str = "apply_patch_call apply_patch_call_output computer_call custom_tool_call \
    custom_tool_call_output function_call function_call_output input_text local_shell_call \
    local_shell_call_output message output_text refusal search_result shell_call text tool_result \
    tool_use";
/// The caller runs these, and the provider adds their definitions to the input.
const PREDEFINED: &str = "apply_patch bash browser_toolset computer computer_toolset \
    computer_use_preview local_shell memory text_editor wait";
