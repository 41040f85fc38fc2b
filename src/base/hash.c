#include "base/hash.h"

const char hash_seed = 0;
