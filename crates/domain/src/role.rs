crate::word_enum! {
    /// Each role may do all that the ones before it may.
    pub enum Role { Viewer, Operator, Admin }
}
