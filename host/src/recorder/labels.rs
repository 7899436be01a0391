//! The fixed lists that metric labels come from, so that no caller or tool can add a series.

macro_rules! labels {
    ($($(#[$doc:meta])* $type:ident { $($case:ident = $name:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        pub enum $type {
            $(#[serde(rename = $name)] $case,)*
        }

        impl $type {
            pub const ALL: &[Self] = &[$(Self::$case,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$case => $name,)*
                }
            }
        }
    )*};
}

labels! {
    /// `error.type`
    ErrorType {
        ToolError = "tool_error",
        InvalidArguments = "invalid_arguments",
        Timeout = "timeout",
        MemoryLimit = "memory_limit",
        OutputLimit = "output_limit",
        Trap = "trap",
        Denied = "denied",
        Overloaded = "overloaded",
        RateLimited = "rate_limited",
        LoopDetected = "loop_detected",
        Cancelled = "cancelled",
        ReadOnly = "read_only",
        Declined = "declined",
    }

    /// `belljar.capability`
    Capability {
        Http = "http",
        Socket = "socket",
        Ask = "ask",
        Store = "store",
    }

    /// `belljar.decision`
    Decision {
        Approved = "approved",
        Declined = "declined",
        Expired = "expired",
    }

    /// `belljar.limit`
    Limit {
        Timeout = "timeout",
        Memory = "memory",
        Output = "output",
        Print = "print",
        Handles = "handles",
        Http = "http",
        Concurrency = "concurrency",
        Rate = "rate",
    }
}
