/* json-c, which reads all JSON, with scope guards for its types. render/json.h writes it. */
#pragma once

#include <json-c/json.h>

#include "base/common.h"

PMS_DEFINE_OWNED(struct json_object, json_object_put)
PMS_DEFINE_OWNED(struct json_tokener, json_tokener_free)
