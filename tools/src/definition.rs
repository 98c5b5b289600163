use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Map, Value};

/// A tool as a framework offers it to a model.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Definition {
    /// The name that the model calls.
    pub name: String,
    /// What it does, written for the model.
    pub description: String,
    /// The JSON Schema of its arguments: an object of plain types with no references, which strict clients accept.
    pub parameters: Map<String, Value>,
}

impl Definition {
    /// The tool whose arguments are this struct. Its doc comments are the descriptions.
    pub fn of<Arguments: JsonSchema>(name: &str) -> Self {
        let mut parameters = std::mem::take(schemars::schema_for!(Arguments).ensure_object());
        parameters.retain(|key, _| !matches!(key.as_str(), "$schema" | "title"));
        let description =
            parameters.shift_remove("description").and_then(|text| text.as_str().map(String::from));
        let properties = parameters.get_mut("properties").and_then(Value::as_object_mut);
        for property in
            properties.into_iter().flat_map(Map::values_mut).filter_map(Value::as_object_mut)
        {
            // Clients reject formats such as `uint`, and some a list of types. Null is still accepted.
            property.shift_remove("format");
            if let Some(Value::Array(types)) = property.get("type") {
                property["type"] = types[0].clone();
            }
        }
        Self { name: name.into(), description: description.unwrap_or_default(), parameters }
    }
}
