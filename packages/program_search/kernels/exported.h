#pragma once

// Marks the functions that native.py calls.
#define EXPORTED extern "C" __attribute__((visibility("default")))
