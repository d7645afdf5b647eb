//! Describes any call for the audit log from its request's descriptor, so that no new call is left out.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use prost::Name;
use prost_reflect::{DescriptorPool, DynamicMessage, Value};
use stillyou_proto::DESCRIPTORS;

use crate::{authority::Action, wording::word};

static API: LazyLock<DescriptorPool> =
    LazyLock::new(|| DescriptorPool::decode(DESCRIPTORS).unwrap_or_default());

/// What the holder of the API key named `key` asks for.
pub(super) fn describe<Q: Name>(key: &str, request: &Q) -> Result<Action> {
    let descriptor = API.get_message_by_name(&Q::full_name()).context("a request has no descriptor")?;
    let mut message = DynamicMessage::new(descriptor);
    message.transcode_from(request)?;
    let mut action = Action::of_key(key, Q::NAME.trim_end_matches("Request").to_owned());
    for (field, value) in message.fields() {
        match value {
            Value::String(text) => action.about(field.name(), text),
            Value::Bool(set) => action.details.push(format!("{}={set}", field.name())),
            Value::EnumNumber(number) => {
                let choice = field.kind().as_enum().and_then(|choices| choices.get_value(*number));
                action
                    .details
                    .extend(choice.map(|choice| format!("{}={}", field.name(), word(choice.name()))));
            }
            _ => {}
        }
    }
    Ok(action)
}
