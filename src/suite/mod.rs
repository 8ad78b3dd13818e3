//! Turns a configuration file into a validated declaration and, kept separately, its secrets.

mod config_path;
pub mod credential;
mod declaration;
mod env_file;
mod expand;
pub mod file;
mod json_template;
mod known_secrets;
mod load;
mod marker;
mod marker_rights;
pub mod operation_name;
mod overrides;
mod ranks;
mod scalars;
mod schema;
mod secret;
mod secret_extractor;
mod secret_text;
mod selection;
mod template;
#[cfg(test)]
pub mod testing;
mod url;
mod validate;
mod write;

pub use config_path::ConfigPath;
pub use declaration::{
    AnswerRule, Capture, Captures, Check, ClientAuth, ClientCert, CoverageRules, DEFAULT_TEARDOWN_STATUSES,
    Declaration, Established, Excuse, Expectation, FABRICATED, Fields, FormPart, Grant, Identity, InjectionPlace,
    JsonTest, Leftover, List, Login, LoginStep, Marker, Matrix, OAuth2, OperationEntry, OwnProbe, PLACEHOLDER,
    Paginate, Paging, PartContent, Payload, Request, Sequence, Session, Specimen, Step, StepRole, Target, Token,
    TokenSource, UploadedFile, Waiver, has_expired, is_reading_method, is_success,
};
pub use env_file::Variables;
pub use json_template::{Leaf, map_json_templates, try_map_json, with_variables_renamed};
pub use known_secrets::KnownSecrets;
pub use load::{EmbeddedSuite, OfflineSuite, Suite, load, load_offline};
pub use marker::new_marker;
pub use marker_rights::MarkerRights;
pub use overrides::{Overrides, WrittenAddress};
pub use ranks::Ranks;
pub use schema::schema;
pub use secret::{Secret, Values};
pub use secret_extractor::reference_name;
pub use secret_text::is_recognisable;
pub use selection::{PlannedCheck, Selection, Unit};
pub use template::{CAPTURE_PREFIX, MARKER, MARKER_PREFIX, Part, Template, UNIQUE, UUID, is_variable_name};
pub use url::{BaseUrl, COMPONENT_ENCODE_SET, encode_path_segment, is_loopback, is_sendable_path};
