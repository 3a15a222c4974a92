#pragma once

// The whole host API.

#include "minidxnn/device.hpp"
#include "minidxnn/model.hpp"
#include "minidxnn/network.hpp"
#include "minidxnn/trainer.hpp"
