target_sources(minidxnn PRIVATE device.cpp network.cpp staging.cpp trainer.cpp)
