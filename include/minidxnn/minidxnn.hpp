#pragma once

// The whole host API.

#include "minidxnn/blocks.hpp"
#include "minidxnn/build.hpp"
#include "minidxnn/compress.hpp"
#include "minidxnn/compression_device.hpp"
#include "minidxnn/config_json.hpp"
#include "minidxnn/device.hpp"
#include "minidxnn/image.hpp"
#include "minidxnn/image_file.hpp"
#include "minidxnn/materials.hpp"
#include "minidxnn/model.hpp"
#include "minidxnn/network.hpp"
#include "minidxnn/output.hpp"
#include "minidxnn/packing.hpp"
#include "minidxnn/portable.hpp"
#include "minidxnn/texture.hpp"
#include "minidxnn/trainer.hpp"
#include "minidxnn/validate.hpp"
#include "minidxnn/viewer.hpp"
