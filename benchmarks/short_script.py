"""The healthy program that whole_script.py times: a queue, 200 steps and a checkpoint."""

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()

(value,) = tf.train.slice_input_producer([tf.range(8.0)], num_epochs=100)
batch = tf.train.batch([value], 4)
mean = tf.get_variable("mean", initializer=0.0)
train = tf.train.AdamOptimizer(0.1).minimize(tf.reduce_mean(tf.square(batch - mean)))
saver = tf.train.Saver()
with tf.Session() as sess:
    sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess, coord)
    try:
        while True:
            sess.run(train)
    except tf.errors.OutOfRangeError:
        coord.request_stop()
    coord.join(threads)
    saver.restore(sess, saver.save(sess, "./model"))
