//! The product's words and rules. Nothing here does I/O.

pub mod audit;
pub mod cause;
pub mod depth;
pub mod id;
pub mod mask;
pub mod message;
pub mod patch;
pub mod plan;
pub mod replay;
pub mod role;
pub mod rule;
pub mod selection;
pub mod text;
pub mod vault;

/// The OpenAPI derive knows a time by this name.
pub type DateTime = chrono::DateTime<chrono::Utc>;

/// Declares an enum whose variants are the same snake_case words in JSON, in SQL and on the command line.
#[macro_export]
macro_rules! word_enum {
    ($(#[$meta:meta])* pub enum $name:ident { $($body:tt)* }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[derive(strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
        #[serde(rename_all = "snake_case")]
        #[strum(serialize_all = "snake_case", ascii_case_insensitive)]
        pub enum $name { $($body)* }

        impl $name {
            pub const ALL: &[Self] = <Self as strum::VariantArray>::VARIANTS;

            pub fn as_str(self) -> &'static str {
                self.into()
            }
        }
    };
}
