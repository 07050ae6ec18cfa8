//! Turns gclab's records into tables and figures.
