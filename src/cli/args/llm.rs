//! The flags that choose a model.

use std::time::Duration;

use crate::error::Result;
use crate::llm::{Model, Provider};

#[derive(clap::Args)]
#[group(id = "model-choice")]
#[command(next_help_heading = "Model")]
pub struct ModelArguments {
    /// Whose API the model is asked through
    #[arg(long, value_name = "PROVIDER", default_value = "none", ignore_case = true)]
    model_provider: Provider,
    /// The model's name at that provider
    #[arg(long, value_name = "NAME")]
    model: Option<String>,
    /// The API's base URL, such as http://127.0.0.1:8080/v1 [default: the provider's]
    #[arg(long, value_name = "URL")]
    model_url: Option<String>,
    /// How long one reply may take
    #[arg(long, value_name = "SECONDS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    model_timeout: u32,
    /// The most tokens of one reply, with the model's thinking [default: 16384, or less if the server rejects that]
    #[arg(long, value_name = "TOKENS", value_parser = clap::value_parser!(u32).range(1..))]
    model_max_tokens: Option<u32>,
}

impl ModelArguments {
    pub fn model(&self) -> Result<Option<Model>> {
        if self.model_provider == Provider::None && (self.model.is_some() || self.model_url.is_some()) {
            crate::cli::terminal::notice("no model is asked without --model-provider");
        }
        Model::new(
            self.model_provider,
            self.model.as_deref(),
            self.model_url.as_deref(),
            Duration::from_secs(self.model_timeout.into()),
            self.model_max_tokens.map(u64::from),
        )
    }
}
