minidxnn_add_unit(engine device.cpp network.cpp staging.cpp trainer.cpp)
