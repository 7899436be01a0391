use act_sdk::prelude::*;

#[act_component]
mod component {
    use super::*;

    #[act_tool(description = "Answers with its text.")]
    fn echo(text: String) -> ActResult<String> {
        Ok(text)
    }
}
