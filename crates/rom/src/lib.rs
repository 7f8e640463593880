//! Reduced models: POD, DEIM and operator inference.
