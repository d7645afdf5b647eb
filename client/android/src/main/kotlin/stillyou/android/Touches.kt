package stillyou.android

import android.view.InputDevice
import android.view.MotionEvent
import stillyou.TouchAction
import stillyou.TouchSample

/** The samples that Android batched into this event, oldest first, in pixels of the screen. */
internal fun MotionEvent.samples(isMarked: (x: Float, y: Float) -> Boolean): List<TouchSample> {
    if (!isFromSource(InputDevice.SOURCE_TOUCHSCREEN)) return emptyList()
    val (action, fingers) =
        when (actionMasked) {
            MotionEvent.ACTION_DOWN, MotionEvent.ACTION_POINTER_DOWN -> TouchAction.DOWN to actionIndex..actionIndex
            MotionEvent.ACTION_UP, MotionEvent.ACTION_POINTER_UP -> TouchAction.UP to actionIndex..actionIndex
            MotionEvent.ACTION_MOVE -> TouchAction.MOVE to (0 until pointerCount)
            MotionEvent.ACTION_CANCEL -> TouchAction.CANCEL to (0 until pointerCount)
            else -> return emptyList()
        }
    // Earlier samples come only in the window's coordinates.
    val left = rawX - x
    val top = rawY - y
    val point = MotionEvent.PointerCoords()
    return (0..historySize).flatMap { step ->
        val isLatest = step == historySize
        fingers.map { finger ->
            if (isLatest) getPointerCoords(finger, point) else getHistoricalPointerCoords(finger, step, point)
            TouchSample(
                awakeUs = 1000 * if (isLatest) eventTime else getHistoricalEventTime(step),
                pointer = getPointerId(finger).toUInt(),
                action = if (isLatest) action else TouchAction.MOVE,
                xPx = left + point.x,
                yPx = top + point.y,
                pressure = point.pressure,
                size = point.size,
                marked = action == TouchAction.DOWN && isMarked(left + point.x, top + point.y),
            )
        }
    }
}
